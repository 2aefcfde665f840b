package structs

// HostState is how far a machine has got with a switch of host profile.
type HostState string

// The states of a switch.
const (
	// HostSwitching covers the wait for the last owner's tasks to exit, too.
	HostSwitching HostState = "switching"
	// HostRebooting lasts from the announcement of a reboot until the agent is back.
	HostRebooting HostState = "rebooting"
	// HostDone means that the settings were read back, and are in force.
	HostDone HostState = "done"
	// HostFailed means that the machine has gone back to the settings that it had, unless it is Unsound.
	HostFailed HostState = "failed"
)

// MaxHostReasonBytes bounds each text of a HostStatus.
const MaxHostReasonBytes = MaxFactBytes

// HostStatus is an agent's account of the newest switch that it was asked for.
type HostStatus struct {
	// Serial is that of the target.
	Serial uint64    `json:"serial"`
	State  HostState `json:"state"`
	// Reason says why the switch failed.
	Reason string `json:"reason,omitempty"`
	// Took is the time from the first change to the end, reboots included.
	Took Duration `json:"took,omitempty"`
	// Unsound says that the rollback failed too, so the machine has neither its old settings nor the new ones.
	Unsound bool `json:"unsound,omitempty"`
	// Drifts counts the times that a setting was found changed since this switch, and Drift describes the last.
	Drifts int    `json:"drifts,omitempty"`
	Drift  string `json:"drift,omitempty"`
}

// Validate checks that the status is of a bounded size and safe to show.
func (s *HostStatus) Validate() error {
	var p problems
	switch s.State {
	case HostSwitching, HostRebooting, HostDone, HostFailed:
	default:
		p.invalid("state", "is %s, not switching, rebooting, done or failed", quote(string(s.State)))
	}
	p.checkFact("reason", s.Reason)
	p.checkFact("drift", s.Drift)
	checkRange(&p, "took", s.Took, 0, MaxDuration)
	return p.first()
}
