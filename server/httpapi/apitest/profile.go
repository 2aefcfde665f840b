package apitest

import (
	"context"
	"slices"

	"github.com/twine/twine/structs"
)

var errNoProfile = structs.Errorf(structs.CodeNotFound, "there is no such profile")

// ListProfiles implements httpapi.Profiles.
func (b *Backend) ListProfiles() (summaries []structs.ProfileSummary) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, profile := range b.state.Profiles {
		summaries = append(summaries, profile.ProfileSummary)
	}
	return summaries
}

// ProfileStatus implements httpapi.Profiles.
func (b *Backend) ProfileStatus(name string) (structs.ProfileStatus, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if at := b.state.profileAt(name); at >= 0 {
		return b.state.Profiles[at], nil
	}
	return structs.ProfileStatus{}, errNoProfile
}

func (s *State) profileAt(name string) int {
	return slices.IndexFunc(s.Profiles, func(profile structs.ProfileStatus) bool { return profile.Name == name })
}

// WatchProfiles implements httpapi.Profiles.
func (b *Backend) WatchProfiles(ctx context.Context) <-chan struct{} { return b.WatchMachines(ctx) }

// ApplyProfiles implements httpapi.Profiles. It stores nothing, and says that each profile is new.
func (b *Backend) ApplyProfiles(
	_ context.Context, key string, request structs.ApplyProfilesRequest,
) (all []structs.ProfileChange, _ error) {
	for _, profile := range request.Profiles {
		all = append(all, structs.ProfileChange{Name: profile.Name, Outcome: structs.OutcomeCreated, Version: 1, Revision: 1})
	}
	return all, b.write(key, func(*State) error { return nil })
}

// RevertProfile implements httpapi.Profiles. Its rollout completes at once.
func (b *Backend) RevertProfile(
	_ context.Context, key, name string, request structs.RevertProfileRequest,
) (structs.ProfileChange, error) {
	change := structs.ProfileChange{Name: name, Outcome: structs.OutcomeUpdated}
	err := b.changeProfile(key, name, func(s *State, at int) {
		profile := &s.Profiles[at]
		if change.Version, change.Drains = profile.Version+1, profile.Updated; !request.DryRun {
			profile.Version, profile.Updated, profile.Rollout.State = change.Version, profile.Machines, structs.RolloutComplete
			profile.History = slices.Insert(profile.History, 0, structs.ProfileVersion{Version: change.Version, CopyOf: request.Version})
		}
	})
	return change, err
}

// DeleteProfile implements httpapi.Profiles.
func (b *Backend) DeleteProfile(_ context.Context, key, name string) error {
	return b.changeProfile(key, name, func(s *State, at int) { s.Profiles = slices.Delete(s.Profiles, at, at+1) })
}

func (b *Backend) changeProfile(key, name string, change func(s *State, at int)) error {
	return b.write(key, func(s *State) error {
		at := s.profileAt(name)
		if at < 0 {
			return errNoProfile
		}
		change(s, at)
		return nil
	})
}
