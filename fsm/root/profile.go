package root

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

const (
	// TopicProfile changes with what decides which machines may have the named profile, and in which version.
	TopicProfile fsm.Topic = "profile"
	// TopicSwitches changes with the rest of its record.
	TopicSwitches fsm.Topic = "switches"
)

// Profile is a profile's record. A stored one is never changed.
type Profile struct {
	Name   string                `codec:"name"`
	Update structs.ProfileUpdate `codec:"update"`
	// Versions are the newest ones and the Settled one, oldest first.
	Versions []ProfileVersion `codec:"versions"`
	// Settled is the newest version whose rollout has completed, or 0.
	Settled int             `codec:"settled,omitempty"`
	Rollout structs.Rollout `codec:"rollout"`

	// Round is a value of the state's Sequence, from when it was last applied. Failures of earlier rounds are forgiven.
	Round    uint64                  `codec:"round"`
	Failures []structs.SwitchFailure `codec:"failures,omitempty"`
	// Streak counts the failures since a machine last took it, and Paused says why no further one is to try.
	Streak int    `codec:"streak,omitempty"`
	Paused string `codec:"paused,omitempty"`
	// Times are those of the newest switches.
	Times []structs.Duration `codec:"times,omitempty"`
}

// ProfileVersion is one set of settings that an admin applied.
type ProfileVersion struct {
	Shape     fit.Shape `codec:"shape"`
	CreatedAt time.Time `codec:"created_at"`
	CopyOf    int       `codec:"copy_of,omitempty"`
}

var profileCommands = []Command{&ApplyProfiles{}, &RevertProfile{}, &DeleteProfile{}, &ReportHost{}, &SteerProfiles{}}

var profileTable = fsm.MapTable("profiles",
	func(s *State) *fsm.Map[string, *Profile] { return &s.profiles },
	func(profile *Profile) string { return profile.Name })

// Profile returns the named profile, or nil.
func (s *State) Profile(name string) *Profile { return s.profiles.Get(name) }

// Profiles yields the profiles in the order of their names.
func (s *State) Profiles() iter.Seq[*Profile] { return s.profiles.Values() }

// ProfileCount returns the number of profiles.
func (s *State) ProfileCount() int { return s.profiles.Len() }

// NoProfile returns the error for a profile that does not exist.
func NoProfile(name string) error {
	return structs.Errorf(structs.CodeNotFound,
		"profile %q does not exist: see `twine profile list`, or make it with `twine profile apply`", name)
}

// Newest returns the newest version.
func (p *Profile) Newest() fit.Shape { return p.Versions[len(p.Versions)-1].Shape }

// Version returns the version with the number, or nil.
func (p *Profile) Version(number int) *ProfileVersion {
	if at := slices.IndexFunc(p.Versions, func(version ProfileVersion) bool { return version.Shape.Version == number }); at >= 0 {
		return &p.Versions[at]
	}
	return nil
}

// Spec returns the profile as it was applied, with the settings of a version.
func (p *Profile) Spec(shape fit.Shape) structs.Profile {
	return structs.Profile{Name: p.Name, HostSettings: *shape.Settings, Update: p.Update}
}

// Shape returns the version that a machine gets when it is granted. One that has halted spreads no further.
// The profile may be nil, for an entitlement that has none.
func (p *Profile) Shape() fit.Shape {
	switch {
	case p == nil:
		return fit.Shape{}
	case p.Rollout.State == structs.RolloutHalted && p.Settled != 0:
		return p.Version(p.Settled).Shape
	}
	return p.Newest()
}

// Rolls reports whether machines that have tasks may be emptied for the profile, which may be nil.
func (p *Profile) Rolls() bool {
	return p == nil || (p.Rollout.State != structs.RolloutHalted && p.Paused == "")
}

// Refuses says why a machine is not to be given the profile, which may be nil, or returns "".
func (p *Profile) Refuses(machine *broker.Machine) string {
	switch shape := p.Shape(); {
	case machine.Anchored && osImageOf(shape) != osImageOf(machine.Host().Shape):
		return "it holds volumes, which a change of os_image would erase"
	case p == nil || machine.Host().Has(shape):
		return ""
	case p.FailedOn(machine, shape.Version):
		return "its switch failed"
	case p.Paused != "":
		return "the profile is paused after many failures"
	default:
		return shape.Settings.Obstacle(machine.Facts)
	}
}

func osImageOf(shape fit.Shape) string {
	if shape.Settings != nil {
		return shape.Settings.OSImage
	}
	return ""
}

// FailedOn reports whether the machine has failed to take the version since the profile was last applied.
func (p *Profile) FailedOn(machine *broker.Machine, version int) bool {
	return slices.Contains(machine.Host().Failures, broker.Failure{Profile: p.Name, Version: version, Round: p.Round})
}

// SwitchTimes sums up the newest switches.
func (p *Profile) SwitchTimes() structs.SwitchTimes {
	times := slices.Sorted(slices.Values(p.Times))
	if len(times) == 0 {
		return structs.SwitchTimes{}
	}
	return structs.SwitchTimes{Count: len(times), Median: times[len(times)/2], P90: times[len(times)*9/10], Longest: times[len(times)-1]}
}

// putProfile stores the caller's own copy.
func (s *State) putProfile(step *fsm.Step, profile *Profile) {
	topic, old := TopicSwitches, s.Profile(profile.Name)
	if old == nil || old.Round != profile.Round || old.Rollout != profile.Rollout || old.Paused != profile.Paused {
		topic = TopicProfile
	}
	s.profiles.Set(profile.Name, profile)
	step.Changed(fsm.Change{Topic: topic, Name: profile.Name})
}

func (s *State) profileEvent(step *fsm.Step, kind, name, format string, args ...any) {
	s.Events.Add(step, structs.Event{Type: kind, Message: "profile " + name + " " + fmt.Sprintf(format, args...)})
}

// endRollout completes or halts the rollout of the caller's own copy.
func (s *State) endRollout(step *fsm.Step, profile *Profile, state structs.RolloutState, reason string) {
	if profile.Rollout.State, profile.Rollout.Reason = state, reason; state == structs.RolloutHalted {
		s.profileEvent(step, "profile.halted", profile.Name, "has halted at version %d: %s", profile.Newest().Version, reason)
		return
	}
	profile.Settled = profile.Newest().Version
	s.profileEvent(step, "profile.completed", profile.Name, "has rolled out version %d", profile.Settled)
}
