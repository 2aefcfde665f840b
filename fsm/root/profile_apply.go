package root

import (
	"slices"
	"strings"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// ApplyProfiles creates or changes profiles, all or none. They are distinct, have their defaults and have been validated.
// One that is unchanged resumes, and tries its failed machines again. It answers with a structs.ProfileChange for each.
type ApplyProfiles struct {
	Profiles []structs.Profile `codec:"profiles"`
}

// Kind implements fsm.Command.
func (*ApplyProfiles) Kind() string { return "profile.apply" }

// Apply implements fsm.Command.
func (c *ApplyProfiles) Apply(step *fsm.Step, s *State) (any, error) {
	return s.replies.Once(step, func() (any, error) {
		changes := make([]structs.ProfileChange, len(c.Profiles))
		for i := range c.Profiles {
			changes[i] = s.applyProfile(step, &c.Profiles[i], 0)
		}
		if s.profiles.Len() > structs.MaxProfiles {
			return nil, structs.Errorf(structs.CodeTooLarge,
				"there would be %d profiles, and the limit is %d", s.profiles.Len(), structs.MaxProfiles)
		}
		return changes, nil
	})
}

func (s *State) applyProfile(step *fsm.Step, spec *structs.Profile, copyOf int) structs.ProfileChange {
	profile, outcome := Profile{Name: spec.Name}, structs.OutcomeCreated
	if old := s.Profile(spec.Name); old != nil {
		profile, outcome = *old, structs.OutcomeUnchanged
	}

	shape := fit.Shape{Profile: spec.Name, Version: 1, Hash: spec.Hash(), Settings: new(spec.HostSettings)}
	revised := outcome == structs.OutcomeCreated || !shape.Like(profile.Newest())
	switch {
	case outcome == structs.OutcomeCreated:
		s.profileEvent(step, "profile.created", spec.Name, "was created")
	case revised:
		shape.Version, outcome = profile.Newest().Version+1, structs.OutcomeUpdated
		s.profileEvent(step, "profile.updated", spec.Name, "was applied as version %d", shape.Version)
	case !profile.Rolls() || len(profile.Failures) > 0 || profile.Update != spec.Update:
		outcome = structs.OutcomeUpdated
		s.profileEvent(step, "profile.updated", spec.Name, "was applied again at version %d", profile.Newest().Version)
	}

	if revised {
		profile.Versions = slices.DeleteFunc(slices.Clone(profile.Versions), func(old ProfileVersion) bool {
			return old.Shape.Version <= shape.Version-structs.MaxHistory && old.Shape.Version != profile.Settled
		})
		profile.Versions = append(profile.Versions, ProfileVersion{Shape: shape, CreatedAt: step.Now, CopyOf: copyOf})
	}
	if outcome != structs.OutcomeUnchanged {
		s.Sequence++
		profile.Update, profile.Round, profile.Failures, profile.Streak, profile.Paused = spec.Update, s.Sequence, nil, 0, ""
		profile.Rollout = structs.Rollout{Revision: profile.Rollout.Revision + 1, State: structs.RolloutRunning, StartedAt: step.Now}
		s.putProfile(step, &profile)
	}
	return structs.ProfileChange{Name: spec.Name, Outcome: outcome, Version: profile.Newest().Version, Revision: profile.Rollout.Revision}
}

// RevertProfile makes a new version with the settings of an earlier one. It answers as ApplyProfiles does.
type RevertProfile struct {
	Name string `codec:"name"`
	// Version is 0 for the last one that was rolled out, if that differs from the newest, and else the one before it.
	Version int `codec:"version,omitempty"`
}

// Kind implements fsm.Command.
func (*RevertProfile) Kind() string { return "profile.revert" }

// Apply implements fsm.Command.
func (c *RevertProfile) Apply(step *fsm.Step, s *State) (any, error) {
	return s.replies.Once(step, func() (any, error) {
		profile := s.Profile(c.Name)
		if profile == nil {
			return nil, NoProfile(c.Name)
		}

		newest, number := profile.Versions[len(profile.Versions)-1], c.Version
		switch {
		case number != 0:
		case newest.CopyOf != 0:
			// Two people who react to one incident must not undo each other.
			return nil, structs.Errorf(structs.CodeConflict,
				"profile %s has been reverted to version %d already: to go elsewhere, choose a version", c.Name, newest.CopyOf)
		case profile.Settled != 0 && profile.Settled != newest.Shape.Version:
			number = profile.Settled
		default:
			number = newest.Shape.Version - 1
		}

		earlier := profile.Version(number)
		if earlier == nil {
			return nil, structs.Errorf(structs.CodeNotFound, "profile %s has no such earlier version: see `twine profile status %[1]s`", c.Name)
		}
		return []structs.ProfileChange{s.applyProfile(step, new(profile.Spec(earlier.Shape)), number)}, nil
	})
}

// DeleteProfile removes a profile that is not in use. The free machines that carry it get their own settings back.
type DeleteProfile struct {
	Name string `codec:"name"`
}

// Kind implements fsm.Command.
func (*DeleteProfile) Kind() string { return "profile.delete" }

// Apply implements fsm.Command.
func (c *DeleteProfile) Apply(step *fsm.Step, s *State) (any, error) {
	return s.replies.Once(step, func() (any, error) {
		if s.Profile(c.Name) == nil {
			return nil, NoProfile(c.Name)
		}
		if users := s.UsersOf(c.Name); len(users) > 0 {
			return nil, structs.Errorf(structs.CodeConflict, "profile %s is in use: first take it out of the entitlement %s",
				c.Name, strings.Join(users[:min(len(users), 5)], ", "))
		}

		var carriers []*broker.Machine
		for machine := range s.Machines.All() {
			if host := machine.Host(); host.Shape.Profile != c.Name && (host.State != structs.HostFailed || host.Carried != c.Name) {
				continue
			}
			if machine.Owner != "" {
				return nil, structs.Errorf(structs.CodeConflict,
					"profile %s is in use: entitlement %s still has it on machine %s", c.Name, machine.Owner, machine.Name)
			}
			// One that is unsound waits for an operator, whose undrain gives it its own settings.
			if !machine.Host().Unsound {
				carriers = append(carriers, machine)
			}
		}

		for _, machine := range carriers {
			s.Machines.Retarget(step, machine, fit.Shape{})
		}
		s.profiles.Delete(c.Name)
		step.Changed(fsm.Change{Topic: TopicProfile, Name: c.Name})
		s.profileEvent(step, "profile.deleted", c.Name, "was deleted")
		return nil, nil
	})
}

// UsersOf returns the entitlements that name a profile.
func (s *State) UsersOf(profile string) []string {
	users := []string{}
	for record := range s.Entitlements() {
		if record.Spec.Profile == profile {
			users = append(users, record.Name)
		}
	}
	return users
}
