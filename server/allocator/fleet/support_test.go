package fleet_test

import (
	"fmt"

	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// machine returns a machine whose id is its name.
func machine(name, place string, cores structs.CPU, gibibytes structs.Bytes) fleet.Machine {
	topology, err := structs.ParseTopology(place)
	if err != nil {
		panic(err)
	}
	capacity := structs.Resources{CPU: cores * structs.Core, Memory: gibibytes * structs.GiB}
	return fleet.Machine{ID: name, Name: name, Facts: &structs.Facts{Topology: topology, Capacity: capacity}}
}

// regular returns machines of 64 cores and 256GiB, in racks of 20 and rows of 4 racks,
// which are dealt out to 60 MSBs in 6 datacenters in 2 regions.
func regular(count int) []fleet.Machine {
	machines := make([]fleet.Machine, count)
	for i := range machines {
		rack := i / 20
		msb := rack % 60
		place := fmt.Sprintf("region%d/dc%d/msb%d/row%d/rack%d", msb/30, msb/10, msb, rack/60/4, rack)
		machines[i] = machine(fmt.Sprintf("m%05d", i), place, 64, 256)
	}
	return machines
}

func indexOf(machines ...fleet.Machine) *fleet.Index {
	index := fleet.New()
	for _, m := range machines {
		index.Set(m)
	}
	return index
}

func needing(cpu structs.CPU, memory structs.Bytes) *structs.TaskSpec {
	return &structs.TaskSpec{Resources: structs.TaskResources{CPU: cpu, Memory: memory}}
}

func request(spec *structs.TaskSpec, tasks int) *fleet.Request {
	return &fleet.Request{Spec: spec, Tasks: make([]fleet.Task, tasks)}
}
