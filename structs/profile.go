package structs

import (
	"cmp"
	"time"
)

// The limits on profiles.
const (
	MaxProfiles = 100
	// MaxWarm bounds the machines that one entitlement keeps warm.
	MaxWarm = 10_000
)

// Profile is the kernel and hardware settings that every machine of an entitlement gets.
type Profile struct {
	Name string `json:"name"`

	HostSettings

	// Update is not part of a version: a change to it applies at once.
	Update ProfileUpdate `json:"update,omitzero"`
}

// ProfileUpdate says how many of an entitlement's machines take a change at once.
type ProfileUpdate struct {
	// By is the fault domain that they must share: "rack", "row" or "msb".
	By string `json:"by,omitempty"`
	// MaxUnavailable is how many switch at once: a number, or a percentage of the entitlement's machines.
	MaxUnavailable Budget `json:"max_unavailable,omitzero"`
}

// WithDefaults returns the profile with each unset field that has a default filled in.
func (p Profile) WithDefaults() Profile {
	p.Update.By = cmp.Or(p.Update.By, "rack")
	p.Update.MaxUnavailable = cmp.Or(p.Update.MaxUnavailable, Budget{Percent: 10})
	return p
}

// Validate returns the first of the profile's Problems, or nil.
func (p *Profile) Validate() error { return problems(p.Problems()).first() }

// Problems lists what is wrong with a profile that has its defaults. Each Field is a path in its JSON.
func (p *Profile) Problems() []*Error {
	var found problems
	found.add("name", ValidateName("profile", p.Name))
	checkChoice(&found, "update.by", p.Update.By, "rack", "row", "msb")
	return append(found, p.HostSettings.Problems()...)
}

// Domain returns the fault domain of a machine, with the levels below it left out.
func (u ProfileUpdate) Domain(place Topology) Topology {
	switch u.By {
	case "msb":
		place.Row, place.Rack = "", ""
	case "row":
		place.Rack = ""
	}
	return place
}

// Warm asks for free machines that carry an entitlement's profile before it needs them.
type Warm struct {
	// Machines is how many free machines are kept switched to the profile.
	Machines int `json:"machines,omitempty"`
	// Predict raises that to as many as the entitlement has lately taken at this time of day.
	Predict bool `json:"predict,omitempty"`
}

func (e *Entitlement) validateProfile(p *problems) {
	if e.Profile != "" {
		p.add("profile", ValidateName("profile", e.Profile))
	}
	checkRange(p, "warm.machines", e.Warm.Machines, 0, MaxWarm)

	switch {
	case e.Profile != "" && e.Parent != "":
		p.invalid("profile", "does not apply to a child, which runs on the machines of its parent; set it on %s", quote(e.Parent))
	case e.Profile == "" && e.Warm != Warm{}:
		p.invalid("warm", "needs a profile: without one, any free machine is ready at once")
	}
}

// ApplyProfilesRequest creates or changes profiles, all or none.
type ApplyProfilesRequest struct {
	Profiles []Profile `json:"profiles"`
	// DryRun asks for the answer, or the refusal, and changes nothing.
	DryRun bool `json:"dry_run,omitempty"`
}

// ApplyProfilesResponse has a change for each profile of the request, in its order.
type ApplyProfilesResponse struct {
	Profiles []ProfileChange `json:"profiles"`
}

// RevertProfileRequest makes a new version of a profile with the settings of an earlier one.
type RevertProfileRequest struct {
	// Version is 0 for the last one that was rolled out and differs from the newest.
	Version int  `json:"version,omitempty"`
	DryRun  bool `json:"dry_run,omitempty"`
}

// ProfileChange is what a request did to one profile, or would do.
type ProfileChange struct {
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	// Version is the profile's newest.
	Version int `json:"version"`
	// Revision is that of the rollout which brings the change about.
	Revision int           `json:"revision"`
	Changes  []FieldChange `json:"changes,omitempty"`

	// Drains counts the machines whose tasks must stop for it, and Reboots those of them that must boot anew.
	Drains   int      `json:"drains"`
	Reboots  int      `json:"reboots"`
	Warnings []string `json:"warnings,omitempty"`
}

// ProfileSummary is a profile's row in a list.
type ProfileSummary struct {
	Name string `json:"name"`
	// Version is the profile's newest.
	Version int `json:"version"`
	// Entitlements are those that name it.
	Entitlements []string `json:"entitlements"`
	Rollout      Rollout  `json:"rollout"`
	// Paused says why no further machine is switched to it.
	Paused string `json:"paused,omitempty"`

	// Machines counts those that its entitlements hold. Of them, Updated carry the newest version,
	// Switching are taking it on, and Draining are being emptied for that.
	Machines  int `json:"machines"`
	Updated   int `json:"updated"`
	Switching int `json:"switching"`
	Draining  int `json:"draining"`
	// Warm counts the free machines that carry it or are taking it on.
	Warm int `json:"warm"`
}

// ProfileStatus describes a profile.
type ProfileStatus struct {
	ProfileSummary

	Spec Profile `json:"spec"`
	// Able counts the machines of the fleet that can take the newest version, and Obstacles say why the others cannot.
	Able      int               `json:"able"`
	Obstacles []ProfileObstacle `json:"obstacles"`
	// Underway has the first of the machines that are draining or switching for it.
	Underway []MachineSwitch `json:"underway"`
	// Failures are the newest since it was last applied.
	Failures    []SwitchFailure `json:"failures"`
	SwitchTimes SwitchTimes     `json:"switch_times"`
	// History has the versions that it remembers, newest first.
	History []ProfileVersion `json:"history"`
}

// ProfileObstacle is one reason why machines cannot take a profile.
type ProfileObstacle struct {
	// Reason is the same for so many Machines.
	Reason   string `json:"reason"`
	Machines int    `json:"machines"`
}

// MachineSwitch is a machine on its way to a profile.
type MachineSwitch struct {
	Machine string       `json:"machine"`
	State   MachineState `json:"state"`
	// Since is when it entered that state.
	Since time.Time `json:"since"`
}

// SwitchFailure is a machine that could not take a version of a profile, or keep it.
type SwitchFailure struct {
	Machine string `json:"machine"`
	// Version is the one that it failed at, at that Time and for that Reason.
	Version int       `json:"version"`
	Reason  string    `json:"reason"`
	Time    time.Time `json:"time"`
}

// SwitchTimes sums up the newest switches to a profile, as their agents timed them.
type SwitchTimes struct {
	// Count is how many switches the Median, the P90 and the Longest are taken from.
	Count   int      `json:"count"`
	Median  Duration `json:"median"`
	P90     Duration `json:"p90"`
	Longest Duration `json:"longest"`
}

// ProfileVersion is one entry of a profile's history.
type ProfileVersion struct {
	// Version counts from 1.
	Version   int       `json:"version"`
	CreatedAt time.Time `json:"created_at"`
	// CopyOf is the version whose settings a revert gave to this one.
	CopyOf  int           `json:"copy_of,omitempty"`
	Changes []FieldChange `json:"changes"`
}

// MachineHost says how a machine stands with its profile.
type MachineHost struct {
	// Profile and Version are what it is to carry. With no name, that is its own settings.
	Profile string `json:"profile"`
	Version int    `json:"version,omitempty"`
	// State has held Since then, and Reason is that of a failure.
	State  HostState `json:"state"`
	Since  time.Time `json:"since"`
	Reason string    `json:"reason,omitempty"`
	// Drifts counts the times that a setting was found changed, and put back. Drift is the last of them.
	Drifts int    `json:"drifts,omitempty"`
	Drift  string `json:"drift,omitempty"`
	// WarmFor is the entitlement that a free machine is kept warm for.
	WarmFor string `json:"warm_for,omitempty"`
}
