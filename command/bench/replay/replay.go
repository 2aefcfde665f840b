// Package replay runs recorded load on simulated machines, a second at a time, under the product's power model
// and capping controller. It stands in for hardware, agents and the network, and knows nothing of placement.
package replay

import (
	"math/rand/v2"
	"sort"
	"time"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/capping"
)

// Surge says which work jumps to full load.
type Surge int

// With LowSurges, low priority takes all the CPU that high priority leaves. With AllSurges, each takes half.
const (
	NoSurge Surge = iota
	LowSurges
	AllSurges
)

// Surges recur, so that they meet fleets that are calm and fleets that are capped already.
const (
	SurgeEverySeconds = 600
	SurgeSeconds      = 60
)

// MaxSurplusPercent bounds a Scenario's surplus.
const MaxSurplusPercent = 300

// fleetNoise is the standard deviation of what all machines' loads do together, which no size of rack averages away.
const fleetNoise = 0.03

// Scenario is one replay.
type Scenario struct {
	Data *Data
	// Load is the share of the fleet's CPU that its work wants. More machines bring more work.
	Load Series
	// SurplusPercent is how many more machines a rack has than its limit allows at their peaks.
	SurplusPercent int
	Surge          Surge
	Seed           uint64
}

// Run replays all of the load.
func (s Scenario) Run() *Outcome { return s.runWhile(func(*Outcome) bool { return true }) }

// LargestSurplus returns the last percentage that holds, in steps of a machine to a rack. It
// bisects, and so takes it that fewer machines do no worse. It is below zero if none holds.
func (s Scenario) LargestSurplus() int {
	const step = 100 / RackMachines
	failing := sort.Search(MaxSurplusPercent/step+1, func(more int) bool {
		s.SurplusPercent = more * step
		return !s.runWhile((*Outcome).Holds).Holds()
	})
	return (failing - 1) * step
}

func (s Scenario) runWhile(goOn func(*Outcome) bool) *Outcome {
	f := newFleet(s.Data, s.SurplusPercent, s.Seed)
	size, random := len(f.machines), rand.New(rand.NewPCG(s.Seed, 1))

	var (
		controller capping.Controller
		common     noise

		outcome     = &Outcome{Machines: size}
		readings    = make([]capping.Reading, size)
		inForce     = make([][]capping.Cap, size)
		draws       = make([]structs.Watts, size)
		secondsOver = make([]int, len(f.domains))
	)

	for second := 0; second < s.Load.Seconds() && goOn(outcome); second++ {
		// The controller sees the last second's readings, and its caps take hold in the next.
		ordered, _ := controller.Step(time.Unix(int64(second), 0), f.domains, readings)

		load, surge := s.Load.at(second)*(1+fleetNoise*common.next(random)), s.surgeAt(second)
		for i, m := range f.machines {
			wanted := m.wanted(second, load, surge)
			used, drawn := m.run(wanted, inForce[i], &readings[i])

			draws[i] = drawn
			if outcome.countCaps(inForce[i]); surge == s.Surge {
				outcome.countWork(wanted, used)
			}
		}

		for i := range f.domains {
			secondsOver[i] = outcome.countDraw(&f.domains[i], draws, secondsOver[i])
		}
		inForce = ordered
	}
	return outcome
}

func (s Scenario) surgeAt(second int) Surge {
	if (second+SurgeEverySeconds/2)%SurgeEverySeconds < SurgeSeconds {
		return s.Surge
	}
	return NoSurge
}
