package scheduler_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

// largePool has far more machines than a planner samples. One in each thousand is large, and another fast.
func largePool(t *testing.T) *pooltest.World {
	w, fleet := pooltest.New(t), &root.RegisterSimulated{KeyID: "fleet"}
	for i := range 10_000 {
		facts := structs.Facts{Capacity: structs.Resources{CPU: 4 * structs.Core, Memory: 16 * structs.GiB}}
		facts.Topology, _ = structs.ParseTopology(fmt.Sprintf("east/dc1/msb%d", i%20))
		switch i % 1000 {
		case 0:
			facts.Capacity.CPU *= 4
		case 1:
			facts.Type = "fast"
		}

		id := fmt.Sprintf("%08x", uint32(i)*0x9e3779b9)
		fleet.Machines = append(fleet.Machines, root.SimulatedMachine{ID: id, Description: broker.Description{Name: id, Facts: facts}})
	}
	w.Root.Do(fleet, nil)
	return w
}

func machinesBy(w *pooltest.World, job string, key func(*structs.Facts) string) map[string]int {
	counts := map[string]int{}
	for _, task := range w.Job(job).Tasks() {
		counts[key(w.Root.State().Machines.Get(task.Placement.Machine).Facts)]++
	}
	return counts
}

func TestASampleOfALargePoolSpreadsAJobEvenly(t *testing.T) {
	w := largePool(t)
	w.Run(pooltest.Service("web", 3000, 3))
	w.ExpectPlaced("web", 3000)

	for msb, tasks := range machinesBy(w, "web", func(facts *structs.Facts) string { return facts.Topology.MSB }) {
		if tasks != 3000/20 {
			t.Errorf("%s has %d tasks", msb, tasks)
		}
	}
}

func TestTheFewMachinesThatFitAreFoundInALargePool(t *testing.T) {
	w := largePool(t)
	w.Run(pooltest.Service("big", 11, 16))
	w.ExpectPlaced("big", 10)
}

func TestTheFewMachinesThatArePreferredAreFoundInALargePool(t *testing.T) {
	w, job := largePool(t), pooltest.Service("picky", 10, 4)
	job.Prefer = map[string]int{"type == 'fast'": 10}
	w.Run(job)

	if got := machinesBy(w, "picky", func(facts *structs.Facts) string { return facts.Type }); got["fast"] != 10 {
		t.Errorf("got %v", got)
	}
}

func TestAnUpdateFindsTheFewMachinesThatFitInALargePool(t *testing.T) {
	w := largePool(t)
	w.Run(pooltest.Service("growing", 10, 4))
	w.Wait(time.Minute) // Only a task that serves waits until its replacement has room.
	w.Run(pooltest.Service("growing", 10, 16))
	for range 20 {
		w.Wait(time.Minute)
	}

	if got := machinesBy(w, "growing", func(facts *structs.Facts) string { return facts.Capacity.CPU.String() }); got["16"] != 10 {
		t.Errorf("got %v", got)
	}
}
