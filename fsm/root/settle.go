package root

import (
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/structs"
)

// SettleMachines is what a shard tells root of the machines of one entitlement. A step
// whose machine has changed hands is skipped. Its steps apply in the order of its fields. It answers with the Sequence.
type SettleMachines struct {
	Entitlement string `codec:"entitlement"`
	// Lost are down, and their tasks may be replaced. Found are up again.
	Lost  []Ticket `codec:"lost,omitempty"`
	Found []Ticket `codec:"found,omitempty"`
	// Release gives machines back. Only this ends a grant.
	Release []Release `codec:"release,omitempty"`
	// Lend turns machines that are beyond the promise into loans, and Own does the reverse for those that it has room for.
	Lend []Ticket `codec:"lend,omitempty"`
	Own  []Ticket `codec:"own,omitempty"`
	// Anchor have come to hold volumes, and Unanchor have ceased to.
	Anchor   []Ticket `codec:"anchor,omitempty"`
	Unanchor []Ticket `codec:"unanchor,omitempty"`
	// Reshape hold volumes and have no task left, so they take their new profile without being released.
	Reshape []Ticket `codec:"reshape,omitempty"`
	// Reserved are allowances that are to be what the machines' tasks reserve.
	Reserved []Allowance `codec:"reserved,omitempty"`
}

// Release is a machine that its shard has given up, with the shard's last verdict on it.
type Release struct {
	Ticket     Ticket `codec:"ticket"`
	Down       bool   `codec:"down,omitempty"`
	Restarting bool   `codec:"restarting,omitempty"`
}

// Steps returns the number of decisions in the command.
func (c *SettleMachines) Steps() int {
	return len(c.Lost) + len(c.Found) + len(c.Release) + len(c.Lend) + len(c.Own) + len(c.Anchor) + len(c.Unanchor) +
		len(c.Reshape) + len(c.Reserved)
}

// Kind implements fsm.Command.
func (*SettleMachines) Kind() string { return "machine.settle" }

// Apply implements fsm.Command.
func (c *SettleMachines) Apply(step *fsm.Step, s *State) (any, error) {
	if s.Sequence++; s.Entitlement(c.Entitlement) == nil {
		return s.Sequence, nil
	}

	news := &machineChange{step: step, state: s}
	each := func(tickets []Ticket, apply func(*broker.Machine)) {
		s.eachMachine(tickets, func(machine *broker.Machine) {
			if machine.Owner == c.Entitlement {
				apply(machine)
			}
		})
	}

	each(c.Lost, func(machine *broker.Machine) { s.Machines.Judge(step, machine, true, false) })
	each(c.Found, func(machine *broker.Machine) { s.Machines.Judge(step, machine, false, false) })
	for _, release := range c.Release {
		each([]Ticket{release.Ticket}, func(machine *broker.Machine) { news.release(machine, release) })
	}
	each(c.Lend, func(machine *broker.Machine) {
		if !machine.Loan {
			s.Machines.Amend(step, machine, true, machine.Recall)
			news.event("machine.updated", machine, c.Entitlement, "is beyond the quota of "+c.Entitlement+", and is now a loan")
		}
	})

	headroom := s.Headroom(c.Entitlement)
	each(c.Own, func(machine *broker.Machine) {
		if machine.Loan && machine.Recall == nil && machine.Counts() && headroom.Admits(machine.Facts) {
			headroom.Count(machine.Facts, +1)
			s.Machines.Amend(step, machine, false, nil)
			news.event("machine.updated", machine, c.Entitlement, "is within the quota of "+c.Entitlement+", and is no longer a loan")
		}
	})

	each(c.Anchor, func(machine *broker.Machine) { s.Machines.Anchor(step, machine, true) })
	each(c.Unanchor, func(machine *broker.Machine) { s.Machines.Anchor(step, machine, false) })
	each(c.Reshape, func(machine *broker.Machine) {
		if machine.Rolling() {
			news.reshapeInPlace(machine)
		}
	})

	for _, told := range c.Reserved {
		s.settleAllowance(step, c.Entitlement, told)
	}

	news.keepSidelineLimit()
	news.sumUp()
	return s.Sequence, nil
}

// release frees a machine. One that was recalled goes straight on, so that its old holder cannot take it again.
func (n *machineChange) release(machine *broker.Machine, release Release) {
	s, recall := n.state, machine.Recall
	n.event("machine.released", machine, machine.Owner, "was released by "+machine.Owner)

	s.Machines.Assign(n.step, s.Machines.Judge(n.step, machine, release.Down, release.Restarting), "", false)
	_, forProfile := machine.Unavailable.From(structs.SourceProfile)
	switch free := s.Machines.Get(machine.ID); {
	case free.Unavailable.Removal():
		n.remove(free)
	case forProfile:
		n.emptied(free, machine)
	case free.Drained() && !free.Down():
		n.event("machine.drained", free, machine.Owner, "is drained")
	case recall != nil && free.Available() && s.Headroom(recall.For).Admits(free.Facts):
		if s.Headroom(recall.For).Profile.Refuses(free) == "" {
			n.grant(free, recall.For, false)
		}
	}
}
