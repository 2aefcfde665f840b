package root

import (
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
)

// Demand is counted in slots, and kept for so many days.
const (
	DemandSlot = 5 * time.Minute
	DemandDays = 7
)

// Demand is when an entitlement that predicts has taken machines. A stored one is never changed.
type Demand struct {
	Entitlement string `codec:"entitlement"`
	// Slots are in order, and none is empty.
	Slots []Takings `codec:"slots"`
}

// Takings are the machines that were taken in one slot.
type Takings struct {
	_struct bool `codec:",toarray"` //nolint:unused // The codec reads the tag.

	Slot     int64
	Machines int
}

var demandTable = fsm.MapTable("demand",
	func(s *State) *fsm.Map[string, *Demand] { return &s.demand },
	func(demand *Demand) string { return demand.Entitlement })

func slotOf(at time.Time) int64 { return at.Unix() / int64(DemandSlot/time.Second) }

// Taken returns how many machines the entitlement took in the slots of two times, and those between.
func (s *State) Taken(entitlement string, from, to time.Time) (machines int) {
	demand := s.demand.Get(entitlement)
	if demand == nil {
		return 0
	}
	for _, takings := range demand.Slots[demand.find(slotOf(from)):demand.find(slotOf(to)+1)] {
		machines += takings.Machines
	}
	return machines
}

func (d *Demand) find(slot int64) int {
	at, _ := slices.BinarySearchFunc(d.Slots, slot, func(takings Takings, slot int64) int { return int(takings.Slot - slot) })
	return at
}

// noteDemand stores how many machines each entitlement has taken in one command.
func (s *State) noteDemand(taken map[string]int, now time.Time) {
	for _, name := range slices.Sorted(maps.Keys(taken)) {
		if !s.Entitlement(name).Spec.Warm.Predict {
			continue
		}

		demand, slot := Demand{Entitlement: name}, slotOf(now)
		if old := s.demand.Get(name); old != nil {
			demand.Slots = slices.Clone(old.Slots[old.find(slotOf(now.Add(-DemandDays*24*time.Hour))):old.find(slot+1)])
		}
		if last := len(demand.Slots) - 1; last < 0 || demand.Slots[last].Slot != slot {
			demand.Slots = append(demand.Slots, Takings{Slot: slot})
		}
		demand.Slots[len(demand.Slots)-1].Machines += taken[name]
		s.demand.Set(name, &demand)
	}
}
