package root

import (
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/structs"
)

// SteerProfiles is what root's leader has decided about profiles' rollouts and warm machines. Each step is checked
// again, and skipped if it no longer holds. They apply in the order of its fields.
type SteerProfiles struct {
	// Lost have not come back from the reboot of their switch.
	Lost []Ticket `codec:"lost,omitempty"`
	// Spare ends drains that no change calls for any longer, and Roll begins them.
	Spare []Ticket `codec:"spare,omitempty"`
	Roll  []Ticket `codec:"roll,omitempty"`
	// Warm has free machines kept for entitlements.
	Warm     []Warming        `codec:"warm,omitempty"`
	Verdicts []ProfileVerdict `codec:"verdicts,omitempty"`
}

// Warming has a free machine take on an entitlement's profile. With no entitlement, it keeps what it has for nobody.
type Warming struct {
	Ticket      Ticket `codec:"ticket"`
	Entitlement string `codec:"entitlement,omitempty"`
}

// ProfileVerdict ends a profile's rollout.
type ProfileVerdict struct {
	Profile string               `codec:"profile"`
	Round   uint64               `codec:"round"`
	State   structs.RolloutState `codec:"state"`
	Reason  string               `codec:"reason,omitempty"`
}

// Steps returns the number of decisions in the command.
func (c *SteerProfiles) Steps() int {
	return len(c.Lost) + len(c.Spare) + len(c.Roll) + len(c.Warm) + len(c.Verdicts)
}

// Kind implements fsm.Command.
func (*SteerProfiles) Kind() string { return "profile.steer" }

// Apply implements fsm.Command.
func (c *SteerProfiles) Apply(step *fsm.Step, s *State) (any, error) {
	news := &machineChange{step: step, state: s}

	s.eachMachine(c.Lost, news.loseToReboot)
	s.eachMachine(c.Spare, news.spare)
	s.eachMachine(c.Roll, news.roll)
	for _, warming := range c.Warm {
		s.eachMachine([]Ticket{warming.Ticket}, func(machine *broker.Machine) { news.warm(machine, s.Entitlement(warming.Entitlement)) })
	}

	for _, verdict := range c.Verdicts {
		if old := s.Profile(verdict.Profile); old != nil && old.Round == verdict.Round && old.Rollout.State == structs.RolloutRunning {
			profile := *old
			s.endRollout(step, &profile, verdict.State, verdict.Reason)
			s.putProfile(step, &profile)
		}
	}
	news.sumUp()
	return nil, nil
}

func (n *machineChange) loseToReboot(machine *broker.Machine) {
	if machine.Down() && machine.Host().State == structs.HostRebooting {
		n.switchFailed(machine, "it did not come back from its reboot", false)
	}
}

// DueToRoll reports whether a machine has other settings than its owner wants, and may be emptied for that.
func (s *State) DueToRoll(machine *broker.Machine) bool {
	owner := s.Entitlement(machine.Owner)
	if owner == nil || machine.Host().State == structs.HostFailed {
		return false
	}
	profile := s.Profile(owner.Spec.Profile)
	stuck := machine.Anchored && profile.Refuses(machine) != ""
	return profile.Rolls() && !machine.Host().Shape.Like(profile.Shape()) && !stuck
}

func (n *machineChange) spare(machine *broker.Machine) {
	if machine.Rolling() && !n.state.DueToRoll(machine) {
		n.state.Machines.SetUnavailable(n.step, machine, machine.Unavailable.Without(structs.SourceProfile))
		n.event("machine.undrained", machine, machine.Owner, "is no longer draining for a profile")
	}
}

func (n *machineChange) roll(machine *broker.Machine) {
	if machine.Unavailable.Any() || !n.state.DueToRoll(machine) {
		return
	}

	profile := n.state.Headroom(machine.Owner).Profile
	drain := structs.Unavailability{Source: structs.SourceProfile, Since: n.step.Now, Drain: true}
	if refusal := profile.Refuses(machine); refusal != "" {
		drain.Reason = "it cannot take " + describeShape(profile.Shape()) + ": " + refusal
	} else {
		drain.Reason, drain.Returns = "it is to take "+describeShape(profile.Shape()), true
	}
	n.raise(machine, drain)
	n.event("machine.draining", machine, machine.Owner, "is draining, since "+drain.Reason)
}

func (n *machineChange) warm(machine *broker.Machine, owner *Entitlement) {
	name := ""
	if owner != nil {
		profile := n.state.Profile(owner.Spec.Profile)
		if profile == nil || !machine.Available() || profile.Refuses(machine) != "" {
			return
		}
		machine, name = n.state.Machines.Retarget(n.step, machine, profile.Shape()), owner.Name
	}

	if machine.Host().WarmFor != name {
		n.state.Machines.EditHost(n.step, machine, func(host *broker.Host) { host.WarmFor = name })
	}
}
