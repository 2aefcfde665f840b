package root

import (
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
)

// ClaimMachines is what a shard asks for its entitlements. Each step is checked again, and those
// that still hold are kept. It answers with a ClaimResult.
type ClaimMachines struct {
	Claims []Claim `codec:"claims"`
}

// Steps returns the number of decisions in the command.
func (c *ClaimMachines) Steps() (steps int) {
	for _, claim := range c.Claims {
		steps += claim.Steps()
	}
	return steps
}

// Claim is the steps for one entitlement. They apply in the order of its fields.
type Claim struct {
	Entitlement string `codec:"entitlement"`
	// Withdraw ends recalls that it no longer needs.
	Withdraw []Ticket `codec:"withdraw,omitempty"`
	// Own takes free machines within its promise, and Borrow takes them on loan.
	Own    []Ticket `codec:"own,omitempty"`
	Borrow []Ticket `codec:"borrow,omitempty"`
	// Recall asks for loans, and Swap for machines whose owners can have others instead.
	Recall []Ticket `codec:"recall,omitempty"`
	Swap   []Ticket `codec:"swap,omitempty"`
	// Allow asks for more watts on machines that it holds by then.
	Allow []Allowance `codec:"allow,omitempty"`

	// Needs replaces what it waits for, if SetNeeds.
	Needs    []Need `codec:"needs,omitempty"`
	SetNeeds bool   `codec:"set_needs,omitempty"`
}

// Steps returns the number of decisions in the claim.
func (c *Claim) Steps() int {
	steps := len(c.Withdraw) + len(c.Own) + len(c.Borrow) + len(c.Recall) + len(c.Swap) + len(c.Allow)
	if c.SetNeeds {
		steps++
	}
	return steps
}

// ClaimResult says how a claim fared.
type ClaimResult struct {
	Kept int `codec:"kept"`
	// Sequence is root's, from when it shows the claim.
	Sequence uint64 `codec:"sequence"`
	// Granted are the machines that were taken, at their new epochs.
	Granted []Ticket `codec:"granted,omitempty"`
}

// Kind implements fsm.Command.
func (*ClaimMachines) Kind() string { return "machine.claim" }

// Apply implements fsm.Command.
func (c *ClaimMachines) Apply(step *fsm.Step, s *State) (any, error) {
	news := &machineChange{step: step, state: s}
	s.Sequence++
	result := ClaimResult{Sequence: s.Sequence}

	for _, claim := range c.Claims {
		if record := s.Entitlement(claim.Entitlement); record != nil && record.Spec.Parent == "" {
			(&claiming{machineChange: news, result: &result, name: claim.Entitlement}).apply(&claim)
		}
	}
	news.sumUp()
	return result, nil
}

type claiming struct {
	*machineChange

	name     string
	headroom *Headroom
	result   *ClaimResult
}

func (c *claiming) apply(claim *Claim) {
	c.each(claim.Withdraw, c.withdraw)

	c.headroom = c.state.Headroom(c.name)
	c.each(claim.Own, func(machine *broker.Machine) bool { return c.take(machine, false) })
	c.each(claim.Borrow, func(machine *broker.Machine) bool { return c.take(machine, true) })
	c.each(claim.Recall, func(machine *broker.Machine) bool { return machine.Loan && c.recall(machine) })
	c.each(claim.Swap, c.recall)
	for _, wanted := range claim.Allow {
		if c.allow(wanted) {
			c.result.Kept++
		}
	}

	if claim.SetNeeds {
		record := *c.state.Entitlement(c.name)
		record.Needs = claim.Needs
		c.state.entitlements.Set(c.name, &record)
		c.step.Changed(fsm.Change{Topic: TopicNeeds, Name: c.name})
		c.result.Kept++
	}
}

func (c *claiming) each(tickets []Ticket, apply func(*broker.Machine) bool) {
	c.state.eachMachine(tickets, func(machine *broker.Machine) {
		if apply(machine) {
			c.result.Kept++
		}
	})
}

func (c *claiming) withdraw(machine *broker.Machine) bool {
	if machine.Recall == nil || machine.Recall.For != c.name {
		return false
	}
	c.state.Machines.Amend(c.step, machine, machine.Loan, nil)
	c.event("machine.updated", machine, machine.Owner, "stays with "+machine.Owner+", since "+c.name+" no longer needs it")
	return true
}

func (c *claiming) take(machine *broker.Machine, loan bool) bool {
	topology := &machine.Facts.Topology
	usable := machine.Available() && c.headroom.Profile.Refuses(machine) == ""
	if !usable || !c.headroom.Spec.Pins(topology.Region, topology.Datacenter) || (!loan && !c.headroom.Admits(machine.Facts)) {
		return false
	}

	if !loan {
		c.headroom.Count(machine.Facts, +1)
	}
	c.grant(machine, c.name, loan)
	c.result.Granted = append(c.result.Granted, Ticket{Machine: machine.ID, Epoch: machine.Epoch + 1})
	return true
}

func (c *claiming) recall(machine *broker.Machine) bool {
	usable := !machine.Down() && !machine.Anchored && !machine.Unavailable.Any() && c.headroom.Profile.Refuses(machine) == ""
	if machine.Owner == "" || machine.Owner == c.name || machine.Recall != nil || !usable || !c.headroom.Admits(machine.Facts) {
		return false
	}

	c.headroom.Count(machine.Facts, +1)
	c.state.Machines.Amend(c.step, machine, machine.Loan, &broker.Recall{For: c.name, Grace: *c.headroom.Spec.RecallDeadline})
	c.event("machine.recalled", machine, machine.Owner, "is being recalled from "+machine.Owner+" for "+c.name)
	return true
}
