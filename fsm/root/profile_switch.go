package root

import (
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

const (
	// pauseAfter is how many switches in a row may fail before a profile is paused.
	pauseAfter = 3
	// A profile remembers so many failures and times.
	maxFailures, maxTimes = 20, 100
)

// ReportHost records what an agent says of its machine's switch.
type ReportHost struct {
	Machine string             `codec:"machine"`
	Status  structs.HostStatus `codec:"status"`
}

// Kind implements fsm.Command.
func (*ReportHost) Kind() string { return "machine.report_host" }

// News reports whether the command would change the record. A switch only goes forward, so a late report undoes nothing.
func (c *ReportHost) News(machine *broker.Machine) bool {
	switch host, status := machine.Host(), &c.Status; {
	case status.Serial == 0 || status.Serial != host.Serial:
		return false
	case c.revives(host):
		return true
	case host.State == structs.HostFailed:
		return status.Unsound && !host.Unsound
	case status.State == structs.HostFailed:
		return true
	case host.State == structs.HostDone:
		return status.Drifts > host.Drifts
	default:
		return status.State != host.State && status.State != structs.HostSwitching
	}
}

// revives reports whether a reboot begins or ends after the switch has. If the report is late, the next heartbeat puts it right.
func (c *ReportHost) revives(host *broker.Host) bool {
	return !host.Underway() && host.Reviving != (c.Status.State == structs.HostRebooting)
}

// Apply implements fsm.Command.
func (c *ReportHost) Apply(step *fsm.Step, s *State) (any, error) {
	machine, news := s.Machines.Get(c.Machine), &machineChange{step: step, state: s}
	if machine == nil || !c.News(machine) {
		return nil, nil
	}

	if c.Status.State == structs.HostRebooting && !machine.Host().Rebooting() {
		news.event("machine.rebooting", machine, machine.Owner, "is rebooting for "+describeShape(machine.Host().Shape))
	}
	if c.revives(machine.Host()) {
		machine = s.Machines.EditHost(step, machine, func(host *broker.Host) { host.Reviving = !host.Reviving })
		if !c.News(machine) {
			return nil, nil
		}
	}

	switch was, status := machine.Host().State, &c.Status; {
	case status.State == structs.HostFailed:
		news.switchFailed(machine, status.Reason, status.Unsound)
	case was == structs.HostDone:
		s.Machines.EditHost(step, machine, func(host *broker.Host) { host.Drifts, host.Drift = status.Drifts, status.Drift })
		news.event("machine.drifted", machine, machine.Owner, "has drifted from its profile: "+status.Drift)
	case status.State == structs.HostDone:
		news.switched(machine, status.Took)
	default:
		s.Machines.EditHost(step, machine, func(host *broker.Host) { host.State = status.State })
	}
	return nil, nil
}

func describeShape(shape fit.Shape) string {
	if shape.Profile == "" {
		return "its own settings"
	}
	return fmt.Sprintf("version %d of profile %s", shape.Version, shape.Profile)
}

func (n *machineChange) switched(machine *broker.Machine, took structs.Duration) {
	shape := machine.Host().Shape
	n.state.Machines.EditHost(n.step, machine, func(host *broker.Host) {
		host.State, host.Since, host.Carried, host.RolledFor = structs.HostDone, n.step.Now, shape.Profile, ""
	})
	what := fmt.Sprintf("has taken %s, in %s", describeShape(shape), took.Std().Round(time.Millisecond))
	n.event("machine.switched", machine, machine.Owner, what)

	if old := n.state.Profile(shape.Profile); old != nil {
		profile := *old
		profile.Streak, profile.Times = 0, lastOf(old.Times, took, maxTimes)
		n.state.putProfile(n.step, &profile)
	}
}

// lastOf returns a new list with one more, less the oldest beyond so many.
func lastOf[T any](list []T, added T, most int) []T {
	return append(slices.Clone(list[max(0, len(list)+1-most):]), added)
}

// switchFailed marks the machine, and has its owner give it up. One that is not as it was before serves nobody until an operator says so.
func (n *machineChange) switchFailed(machine *broker.Machine, cause string, unsound bool) {
	was, profile := machine.Host(), n.state.Profile(machine.Host().Shape.Profile)
	unsound = unsound || profile == nil

	machine = n.state.Machines.EditHost(n.step, machine, func(host *broker.Host) {
		host.State, host.Since, host.Reason, host.Unsound, host.RolledFor, host.WarmFor = structs.HostFailed, n.step.Now, cause, unsound, "", ""
		if profile != nil {
			host.Failures = slices.DeleteFunc(slices.Clone(host.Failures), func(old broker.Failure) bool {
				return old.Profile == profile.Name || n.state.Profile(old.Profile) == nil
			})
			host.Failures = append(host.Failures, broker.Failure{Profile: profile.Name, Version: was.Shape.Version, Round: profile.Round})
		}
	})

	what := fmt.Sprintf("failed to take %s: %s", describeShape(was.Shape), cause)
	n.event("machine.failed", machine, machine.Owner, what)
	if machine.Owner != "" || unsound {
		n.raise(machine, structs.Unavailability{Source: structs.SourceProfile, Reason: "it " + what, Since: n.step.Now, Drain: true})
	}
	if profile != nil && was.State != structs.HostFailed {
		n.blameProfile(*profile, was, structs.SwitchFailure{Machine: machine.Name, Version: was.Shape.Version, Reason: cause, Time: n.step.Now})
	}
}

// blameProfile halts a change that has cost a machine, and pauses a profile that costs one after another.
func (n *machineChange) blameProfile(profile Profile, was *broker.Host, failure structs.SwitchFailure) {
	profile.Failures = lastOf(profile.Failures, failure, maxFailures)
	changing := profile.Rollout.State == structs.RolloutRunning && profile.Settled != 0 && profile.Settled != profile.Newest().Version

	switch {
	case !was.Shape.Like(profile.Shape()):
	case profile.Rollout.State != structs.RolloutHalted && (changing || was.RolledFor != ""):
		n.state.endRollout(n.step, &profile, structs.RolloutHalted, fmt.Sprintf("machine %s failed: %s", failure.Machine, failure.Reason))
	default:
		if profile.Streak++; profile.Streak == pauseAfter {
			profile.Paused = fmt.Sprintf("%d machines in a row failed, the last of them %s: %s", pauseAfter, failure.Machine, failure.Reason)
			n.state.profileEvent(n.step, "profile.paused", profile.Name, "is paused: %s", profile.Paused)
		}
	}
	n.state.putProfile(n.step, &profile)
}

// shapeForOwner has a machine that has just been granted take on its owner's profile, or drop the one that it has.
func (n *machineChange) shapeForOwner(machine *broker.Machine) {
	s := n.state
	machine = s.Machines.Retarget(n.step, machine, s.Profile(s.Entitlement(machine.Owner).Spec.Profile).Shape())
	if machine.Host().WarmFor != "" {
		s.Machines.EditHost(n.step, machine, func(host *broker.Host) { host.WarmFor = "" })
	}
}

// emptied ends the drain of a machine that was released for its profile's sake. If it can take what its former owner
// now wants, it does, and goes straight back to it: that one's tasks may have stopped with nowhere else to go.
func (n *machineChange) emptied(machine *broker.Machine, former *broker.Machine) {
	s := n.state
	if machine.Host().Unsound {
		return
	}
	s.Machines.SetUnavailable(n.step, machine, machine.Unavailable.Without(structs.SourceProfile))

	machine, headroom := s.Machines.Get(machine.ID), s.Headroom(former.Owner)
	topology := &machine.Facts.Topology
	if headroom.Profile.Refuses(machine) != "" || machine.Down() || !headroom.Spec.Pins(topology.Region, topology.Datacenter) {
		return
	}
	if machine = s.Machines.Retarget(n.step, machine, headroom.Profile.Shape()); former.Rolling() && machine.Host().Underway() {
		machine = s.Machines.EditHost(n.step, machine, func(host *broker.Host) { host.RolledFor = former.Owner })
	}
	if admitted := headroom.Admits(machine.Facts); machine.Available() && (admitted || former.Loan) {
		n.assign(machine, former.Owner, !admitted)
	}
}

// reshapeInPlace ends the drain of a machine that its volumes keep with its owner, and has it switch if it can.
func (n *machineChange) reshapeInPlace(machine *broker.Machine) {
	machines, profile := &n.state.Machines, n.state.Headroom(machine.Owner).Profile
	if profile.Refuses(machine) == "" {
		if machine = machines.Retarget(n.step, machine, profile.Shape()); machine.Host().Underway() {
			machine = machines.EditHost(n.step, machine, func(host *broker.Host) { host.RolledFor = machine.Owner })
		}
	}
	machines.SetUnavailable(n.step, machine, machine.Unavailable.Without(structs.SourceProfile))
}

// retry puts back in service a machine whose switch failed. If it is free, it returns to its own settings first.
func (n *machineChange) retry(machine *broker.Machine) {
	if machine.Host().State != structs.HostFailed {
		return
	}

	machines := &n.state.Machines
	machine = machines.EditHost(n.step, machine, func(host *broker.Host) { host.Unsound, host.Failures = false, nil })
	if machine.Owner == "" {
		machine = machines.Retarget(n.step, machine, fit.Shape{})
		machines.SetUnavailable(n.step, machine, machine.Unavailable.Without(structs.SourceProfile))
	} else if machine.Anchored {
		n.reshapeInPlace(machine)
	}
	n.event("machine.undrained", machine, machine.Owner, "may be given any profile again")
}
