package fleet

import (
	"fmt"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// MaxMachines bounds one fleet.
const MaxMachines = 1_000_000

const (
	machinesPerRack = 40
	racksPerRow     = 10
)

// Shape is the machines of a fleet.
type Shape struct {
	// Prefix starts each machine's name.
	Prefix   string
	Machines int
	// Facts are those of every machine, apart from its topology.
	Facts structs.Facts

	// Regions is how many there are, Datacenters how many each region has, and MSBs how many each of those has.
	Regions, Datacenters, MSBs int
}

// Machine returns the machine with the number. Machines are dealt out over the MSBs
// in turn, widest domain first, so that any number of them is spread evenly.
func (s Shape) Machine(number int) peer.SimulatedMachine {
	rest := number
	deal := func(level string, count int) string {
		name := fmt.Sprintf("%s%d", level, rest%count+1)
		rest /= count
		return name
	}

	facts := s.Facts
	facts.Topology = structs.Topology{
		Region:     deal("region", s.Regions),
		Datacenter: deal("dc", s.Datacenters),
		MSB:        deal("msb", s.MSBs),
	}
	rack := rest / machinesPerRack
	facts.Topology.Row, facts.Topology.Rack = fmt.Sprint("row", rack/racksPerRow+1), fmt.Sprint("rack", rack%racksPerRow+1)

	return peer.SimulatedMachine{Name: fmt.Sprintf("%s-%06d", s.Prefix, number), Facts: facts}
}
