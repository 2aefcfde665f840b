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
	// Facts are those of every machine. A level that their topology leaves at its default is dealt out.
	Facts structs.Facts

	// Regions is how many there are, Datacenters how many each region has, and MSBs how many each of those has.
	Regions, Datacenters, MSBs int
}

// Machine returns the machine with the number. Machines are dealt out over the MSBs
// in turn, widest domain first, so that any number of them is spread evenly.
func (s Shape) Machine(number int) peer.SimulatedMachine {
	rest := number
	deal := func(given, level string, count int) string {
		if given != "" && given != structs.DefaultTopologyLevel {
			return given
		}

		name := fmt.Sprintf("%s%d", level, rest%count+1)
		rest /= count
		return name
	}

	facts := s.Facts
	facts.Topology = structs.Topology{
		Region:     deal(facts.Topology.Region, "region", s.Regions),
		Datacenter: deal(facts.Topology.Datacenter, "dc", s.Datacenters),
		MSB:        deal(facts.Topology.MSB, "msb", s.MSBs),
	}
	rest /= machinesPerRack
	facts.Topology.Rack = deal(s.Facts.Topology.Rack, "rack", racksPerRow)
	facts.Topology.Row = deal(s.Facts.Topology.Row, "row", MaxMachines)

	return peer.SimulatedMachine{Name: fmt.Sprintf("%s-%06d", s.Prefix, number), Facts: facts}
}
