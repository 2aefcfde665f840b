package root

import (
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
)

// SwapMachines has an entitlement give up one of its machines for another, so that it stays within its promise throughout.
// It answers whether the swap has begun.
//
// If the other has an owner, each is recalled for the other's owner. If it is free it is granted, and the first
// becomes a loan, which its tasks must leave. From there on both are ordinary hand-offs.
type SwapMachines struct {
	Entitlement string `codec:"entitlement"`
	Gives       Ticket `codec:"gives"`
	Gets        Ticket `codec:"gets"`
}

// Kind implements fsm.Command.
func (*SwapMachines) Kind() string { return "machine.swap" }

// Apply implements fsm.Command.
func (c *SwapMachines) Apply(step *fsm.Step, s *State) (any, error) {
	gives, gets := s.Machines.At(c.Gives.Machine, c.Gives.Epoch), s.Machines.At(c.Gets.Machine, c.Gets.Epoch)
	if gives == nil || gets == nil || gives.Owner != c.Entitlement || gives.Owner == "" || !s.maySwap(gives, gets) {
		return false, nil
	}
	if gets.Owner != "" && !s.maySwap(gets, gives) {
		return false, nil
	}

	s.Sequence++
	news := &machineChange{step: step, state: s}
	if gets.Owner == "" {
		s.Machines.Amend(step, gives, true, nil)
		news.event("machine.swapped", gives, gives.Owner, "goes back to the pool, and "+gives.Owner+" gets "+gets.Name+" for it")
		news.assign(gets, gives.Owner, false)
	} else {
		news.swap(gives, gets)
		news.swap(gets, gives)
	}
	return true, nil
}

func (s *State) maySwap(gives, gets *broker.Machine) bool {
	return gives.Owner != gets.Owner && gives.Swappable() && gets.Swappable() && !s.Machines.Swapping(gives.Owner) &&
		s.Headroom(gives.Owner).AdmitsInstead(gives, gets)
}

// AdmitsInstead reports whether the entitlement may own one machine in place of another that it has.
func (h *Headroom) AdmitsInstead(gives, gets *broker.Machine) bool {
	h.Count(gives.Facts, -1)
	defer h.Count(gives.Facts, +1)
	return h.Admits(gets.Facts) && h.Profile.Refuses(gets) == ""
}

// swap takes the longer grace of the two, so that neither is hurried by the other.
func (n *machineChange) swap(machine, other *broker.Machine) {
	grace := max(*n.state.Entitlement(machine.Owner).Spec.RecallDeadline, *n.state.Entitlement(other.Owner).Spec.RecallDeadline)
	n.state.Machines.Amend(n.step, machine, false, &broker.Recall{For: other.Owner, Grace: grace, Swap: true})
	n.event("machine.swapped", machine, machine.Owner, "goes to another entitlement, and "+machine.Owner+" gets "+other.Name+" for it")
}
