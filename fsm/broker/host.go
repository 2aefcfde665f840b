package broker

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// Host is how a machine stands with profiles. A stored one is never changed.
type Host struct {
	// Shape is what the machine is to carry, and Serial rises each time that it is told so.
	// Neither changes within a grant, so all the tasks of one run under the same settings.
	Shape  fit.Shape `codec:"shape"`
	Serial uint64    `codec:"serial"`

	State structs.HostState `codec:"state"`
	Since time.Time         `codec:"since"`
	// Carried is the profile that it last had in force.
	Carried string `codec:"carried,omitempty"`
	// Reason is that of a failure, and Unsound says that the machine could not go back to what it had either.
	Reason  string `codec:"reason,omitempty"`
	Unsound bool   `codec:"unsound,omitempty"`
	Drifts  int    `codec:"drifts,omitempty"`
	Drift   string `codec:"drift,omitempty"`
	// Reviving says that the switch has ended, and the machine is booting its kernel again after a reboot that nobody asked for.
	Reviving bool `codec:"reviving,omitempty"`

	// RolledFor is the entitlement whose tasks were stopped for this switch, and WarmFor the one that a free machine waits for.
	RolledFor string `codec:"rolled_for,omitempty"`
	WarmFor   string `codec:"warm_for,omitempty"`
	// Failures has at most one for each profile.
	Failures []Failure `codec:"failures,omitempty"`
}

// Failure keeps a machine from one version of a profile, until the profile is next applied.
type Failure struct {
	Profile string `codec:"profile"`
	Version int    `codec:"version"`
	// Round is the profile's at the time.
	Round uint64 `codec:"round"`
}

var untouched = &Host{State: structs.HostDone}

// Host returns how the machine stands with profiles. It is never nil.
func (m *Machine) Host() *Host {
	if m.Profiled == nil {
		return untouched
	}
	return m.Profiled
}

// Has reports whether the machine carries the shape, or is taking it on.
func (h *Host) Has(shape fit.Shape) bool { return h.State != structs.HostFailed && h.Shape.Like(shape) }

// Underway reports whether a switch has yet to end.
func (h *Host) Underway() bool { return h.State != structs.HostDone && h.State != structs.HostFailed }

// Rebooting reports whether the agent has announced a reboot, and has not been heard since.
func (h *Host) Rebooting() bool { return h.State == structs.HostRebooting || h.Reviving }

// Rolling reports whether the machine is being emptied for another profile or version, and not for a failure.
func (m *Machine) Rolling() bool {
	_, found := m.Unavailable.From(structs.SourceProfile)
	return found && m.Host().State != structs.HostFailed
}

// EditHost stores what edit makes of a copy of the machine's Host, and returns the record as it is then.
func (m *Machines) EditHost(step *fsm.Step, machine *Machine, edit func(*Host)) *Machine {
	changed, host := *machine, *machine.Host()
	host.Failures = slices.Clip(host.Failures)
	edit(&host)

	changed.Profiled = &host
	m.put(step, &changed)
	return &changed
}

// Retarget has a machine that is free, or has just been granted, switch to the shape, unless it has that.
func (m *Machines) Retarget(step *fsm.Step, machine *Machine, shape fit.Shape) *Machine {
	if machine.Host().Has(shape) {
		return machine
	}
	return m.EditHost(step, machine, func(host *Host) {
		*host = Host{
			Shape: shape, Serial: host.Serial + 1, State: structs.HostSwitching, Since: step.Now, Carried: host.Carried, Failures: host.Failures,
		}
	})
}
