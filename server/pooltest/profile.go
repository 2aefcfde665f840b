package pooltest

import (
	"time"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/profile"
	"github.com/twine/twine/structs"
)

// Tunable is for JoinAs. It has a machine that can change sysctls and hugepages of 2 MiB.
func Tunable(facts *structs.Facts) {
	facts.Host.Can = map[string][]string{structs.SettingSysctl: nil, structs.SettingHugepages: {"2MiB"}}
}

// Tuned returns a profile that sets one sysctl to the value.
func Tuned(name, value string) structs.Profile {
	return structs.Profile{Name: name, HostSettings: structs.HostSettings{Sysctl: map[string]string{"net.core.somaxconn": value}}}
}

// ApplyProfile applies a profile with its defaults, and settles.
func (w *World) ApplyProfile(spec structs.Profile) {
	w.T.Helper()
	w.Root.Do(&root.ApplyProfiles{Profiles: []structs.Profile{spec.WithDefaults()}}, nil)
	w.Settle()
}

// steer commits what profiles' rollouts and warm machines call for, if root has changed or a prediction is due.
func (w *World) steer() bool {
	changes := w.profileFeed.Take()
	if !changes.Everything && len(changes.List) == 0 && (w.profileWake.IsZero() || w.profileWake.After(w.Root.Now)) {
		return false
	}

	var step *root.SteerProfiles
	if step, w.profileWake = profile.Next(w.Root.State(), w.Root.Now); step != nil {
		commit(w, w.Root, step, nil)
	}
	return step != nil
}

// switchHosts has an agent end a switch that has lasted the SwitchTime.
func (w *World) switchHosts() bool {
	w.switchWake = time.Time{}
	for machine := range w.Root.State().Machines.All() {
		host := machine.Host()
		if !host.Underway() || machine.Down() {
			continue
		}

		if due := host.Since.Add(w.SwitchTime); w.SwitchTime > 0 && due.After(w.Root.Now) {
			w.switchWake = pace.Earlier(w.switchWake, due)
			continue
		}
		commit(w, w.Root, &root.ReportHost{Machine: machine.ID, Status: w.endOfSwitch(machine)}, nil)
		return true
	}
	return false
}

func (w *World) endOfSwitch(machine *broker.Machine) structs.HostStatus {
	status := structs.HostStatus{Serial: machine.Host().Serial, State: structs.HostDone, Took: structs.Duration(w.SwitchTime)}
	if w.SwitchFails != nil && w.SwitchFails(machine.Name, machine.Host().Shape) {
		status.State, status.Reason = structs.HostFailed, "the value is refused"
	}
	return status
}
