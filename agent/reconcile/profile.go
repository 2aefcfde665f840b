package reconcile

import (
	"cmp"
	"slices"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// Switch asks for a host profile. Whoever carries it out stores it first, sees it through
// across restarts and reboots, and answers with a HostChanged that is done or failed.
type Switch struct {
	// Generation is the cluster's, within which the target's serial counts.
	Generation uint64             `codec:"generation"`
	Target     peer.ProfileTarget `codec:"target"`
	// InPlace says that the settings are in force already. Tasks may be running, so nothing may disturb them.
	InPlace bool `codec:"in_place,omitempty"`
}

// Host is how the machine stands. The zero Host has never been switched, and has its own settings.
type Host struct {
	// Generation and Status are of the newest Switch that was stored.
	Generation uint64
	Status     structs.HostStatus
	// InForce is the Hash of the settings that were read back in this boot. It is
	// empty while they are being changed or applied again, and when the machine is unsound.
	InForce string
}

// HostChanged is the new standing of the machine.
type HostChanged struct{ Host Host }

// profile is the reconciler's part in switching.
type profile struct {
	host Host
	// wanted is the newest target of any set, and asked the newest that this process has passed on.
	wanted, asked *Switch
	// wantedHash is that of wanted's settings, and neededHash that of the owner's set, if it has a target.
	wantedHash, neededHash string
}

var ownSettings = (&structs.HostSettings{}).Hash()

func (s *Switch) after(generation, serial uint64) bool {
	return s != nil && cmp.Or(cmp.Compare(s.Generation, generation), cmp.Compare(s.Target.Serial, serial)) > 0
}

func (p *profile) ahead(s *Switch) bool { return s.after(p.host.Generation, p.host.Status.Serial) }

func (p *profile) inForce() string {
	if p.host.Status.Serial == 0 {
		return ownSettings
	}
	return p.host.InForce
}

func (p *profile) busy() bool {
	return p.ahead(p.asked) || p.host.Status.State == structs.HostSwitching || p.host.Status.State == structs.HostRebooting
}

func (p *profile) want(next *Switch) {
	if next != nil {
		p.wanted, p.wantedHash = next, next.Target.Settings.Hash()
	}
}

// settings returns those that the machine has or is about to get, or nil.
func (p *profile) settings() *structs.HostSettings {
	if p.wanted == nil {
		return nil
	}
	return &p.wanted.Target.Settings
}

func (e HostChanged) apply(r *Reconciler, _ time.Time) { r.profile.host = e.Host }

// retarget takes in the target of the owner's set. A set without one does not call off a switch that is due.
func (r *Reconciler) retarget(desired *peer.Desired) {
	p := &r.profile
	if p.neededHash = ""; desired.Profile == nil {
		return
	}
	p.neededHash = desired.Profile.Settings.Hash()

	next := &Switch{Generation: desired.Stamp.Generation, Target: *desired.Profile}
	if p.wanted == nil || next.after(p.wanted.Generation, p.wanted.Target.Serial) {
		p.want(next)
		r.disk.dirty = true
	}
}

// switchIfDue asks for the wanted profile, once that can change nothing under a task of an owner.
func (r *Reconciler) switchIfDue() {
	p := &r.profile
	if !p.ahead(p.wanted) || p.busy() {
		return
	}

	next := *p.wanted
	if next.InPlace = p.wantedHash == p.inForce(); next.InPlace || !r.ownerIsRunning() {
		p.asked, r.effects.Switch = &next, &next
	}
}

func (r *Reconciler) ownerIsRunning() bool {
	return slices.ContainsFunc(r.runs, func(known *run) bool { return known.live() && !known.Holding.Fleet }) ||
		slices.ContainsFunc(r.placements, func(p *placement) bool { return p.starting && !p.Fleet })
}

// awaitsProfile says why no task of the owner may start, or returns "".
func (r *Reconciler) awaitsProfile() string {
	p := &r.profile
	settled := !p.ahead(p.wanted) && !p.busy()
	if settled && p.inForce() != "" && (p.neededHash == "" || p.neededHash == p.inForce()) {
		return ""
	}

	note := "waits for the machine's own settings"
	if target := r.owned.desired.Profile; target != nil && target.Name != "" {
		note = "waits for profile " + target.Name
	}
	if settled && p.host.Status.State == structs.HostFailed {
		note += ", and the switch has failed: " + p.host.Status.Reason
	}
	return note
}

// HostStatus returns what heartbeats are to say of the host profile, or nil before the first target.
func (r *Reconciler) HostStatus() *structs.HostStatus {
	switch p := &r.profile; {
	case p.ahead(p.wanted) && p.host.Status.State == structs.HostRebooting:
		// The servers are to wait for this reboot, whichever switch it began for.
		return &structs.HostStatus{Serial: p.wanted.Target.Serial, State: structs.HostRebooting}
	case p.ahead(p.wanted):
		return &structs.HostStatus{Serial: p.wanted.Target.Serial, State: structs.HostSwitching}
	case p.host.Status.Serial == 0:
		return nil
	default:
		return new(p.host.Status)
	}
}

// Capacity returns what all runs may use together, under the machine's profile.
func (r *Reconciler) Capacity() structs.Resources {
	return r.profile.settings().Reshape(r.config.Capacity)
}
