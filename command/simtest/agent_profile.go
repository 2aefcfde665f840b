package simtest

import (
	"time"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/structs"
)

// settings is a machine's kernel, with a stand-in for the part of the agent that changes it.
type settings struct {
	// actual is the hash of what is in force, and is empty in the middle of a change.
	actual string

	// The rest is on the agent's disk: the newest switch, how it stands, and what the machine is to have after a boot.
	asked  reconcile.Switch
	status structs.HostStatus
	kept   structs.HostSettings
}

var (
	ownSettings = (&structs.HostSettings{}).Hash()

	markSwitchResumed = newMark("an agent dies in the middle of a switch, and the next resumes it")
	markReapplied     = newMark("a profile is applied again after a reboot")
	markSwitchReboots = newMark("a machine reboots for its profile")
)

func (a *agent) switchHost(next *reconcile.Switch) {
	if next == nil {
		return
	}

	s := &a.machine.settings
	s.asked, s.status = *next, structs.HostStatus{Serial: next.Target.Serial, State: structs.HostSwitching}
	if next.InPlace {
		s.status.State = structs.HostDone
	}
	a.tendHost()
}

// tendHost tells the reconciler how the machine stands, and takes the next step if there is one.
func (a *agent) tendHost() {
	m, s, w := a.machine, &a.machine.settings, a.machine.w
	if s.status.Serial == 0 {
		return
	}

	if a.tending != nil {
		a.tending.end()
	}
	a.tending = a.life.child()

	underway := s.status.State == structs.HostSwitching || s.status.State == structs.HostRebooting
	host := reconcile.Host{Generation: s.asked.Generation, Status: s.status}
	if !underway && s.actual == s.kept.Hash() {
		host.InForce = s.actual
	}
	if a.step(reconcile.HostChanged{Host: host}); host.InForce != "" {
		return
	}

	w.markIf(underway && s.actual == "", markSwitchResumed)
	w.markIf(!underway, markReapplied)
	m.setSettings("")

	a.tending.after(w.upTo(oneOf(w, 50*time.Millisecond, 6*time.Second)), func() {
		switch target := s.asked.Target.Settings; {
		case !underway:
		case s.status.State == structs.HostSwitching && target.RebootsFrom(&s.kept):
			a.reboot()
			return
		case !w.trouble.healed && w.chance(15):
			s.status.State, s.status.Reason = structs.HostFailed, "the kernel refuses it"
		default:
			s.status.State, s.kept = structs.HostDone, target
		}
		m.setSettings(s.kept.Hash())
		a.tendHost()
	})
}

// reboot is not announced with a goodbye, so the machine may be declared down meanwhile.
func (a *agent) reboot() {
	m, w := a.machine, a.machine.w
	w.mark(markSwitchReboots)
	m.settings.status.State = structs.HostRebooting
	a.step(reconcile.HostChanged{Host: reconcile.Host{Generation: m.settings.asked.Generation, Status: m.settings.status}})

	a.life.after(3*time.Second, func() {
		m.die()
		w.after(w.upTo(oneOf(w, 3*time.Second, 25*time.Second)), m.boot)
	})
}

func (m *machine) setSettings(hash string) {
	m.w.tracef("%s has the settings %.6q", m.name, hash)
	m.settings.actual = hash
	m.w.on.reshaped.fire(m)
}
