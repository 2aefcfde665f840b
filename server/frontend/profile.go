package frontend

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/preview"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// ListProfiles returns the profiles in the order of their names.
func (f *Frontend) ListProfiles() []structs.ProfileSummary {
	return view.ProfileSummaries(f.Replicas.Root.Store.State())
}

// ProfileStatus describes a profile.
func (f *Frontend) ProfileStatus(name string) (structs.ProfileStatus, error) {
	state := f.Replicas.Root.Store.State()
	if state.Profile(name) == nil {
		return structs.ProfileStatus{}, root.NoProfile(name)
	}
	return view.ProfileStatus(state, state.Profile(name)), nil
}

// WatchProfiles signals when the status of any profile may have changed.
func (f *Frontend) WatchProfiles(ctx context.Context) <-chan struct{} {
	changed := make(chan struct{}, 1)
	f.Replicas.Root.Store.Watch(ctx, changed, fsm.Change{Topic: root.TopicProfile}, fsm.Change{Topic: root.TopicSwitches},
		fsm.Change{Topic: root.TopicEntitlement}, fsm.Change{Topic: broker.TopicMachine})
	return changed
}

// ApplyProfiles creates or changes profiles.
func (f *Frontend) ApplyProfiles(ctx context.Context, key string, request structs.ApplyProfilesRequest) ([]structs.ProfileChange, error) {
	return f.changeProfiles(ctx, key, &root.ApplyProfiles{Profiles: request.Profiles}, request.DryRun)
}

// RevertProfile makes a new version of a profile with the settings of an earlier one.
func (f *Frontend) RevertProfile(
	ctx context.Context, key, name string, request structs.RevertProfileRequest,
) (structs.ProfileChange, error) {
	changes, err := f.changeProfiles(ctx, key, &root.RevertProfile{Name: name, Version: request.Version}, request.DryRun)
	if err != nil {
		return structs.ProfileChange{}, err
	}
	return changes[0], nil
}

// changeProfiles tries a command on a copy first, since the machines that it concerns begin to change with its commit.
func (f *Frontend) changeProfiles(ctx context.Context, key string, command root.Command, dryRun bool) ([]structs.ProfileChange, error) {
	if err := f.Replicas.Root.Sync(ctx); err != nil {
		return nil, err
	}
	changes, err := preview.Profiles(f.Replicas.Root.Store, time.Now(), command)
	if dryRun {
		return changes, err
	}

	// The copy may refuse a retry for what the first try has done, so only the commit's answer counts.
	var committed []structs.ProfileChange
	if err := fsm.Commit(ctx, f.Replicas.Root.Impatient(), fsm.Origin{Key: key}, command, &committed); err != nil {
		return nil, err
	}
	for i, change := range changes {
		change.Outcome, change.Version, change.Revision = committed[i].Outcome, committed[i].Version, committed[i].Revision
		committed[i] = change
	}
	return committed, nil
}

// DeleteProfile removes a profile that is not in use.
func (f *Frontend) DeleteProfile(ctx context.Context, key, name string) error {
	return fsm.Commit(ctx, f.Replicas.Root.Impatient(), fsm.Origin{Key: key}, &root.DeleteProfile{Name: name}, nil)
}

var (
	profileMachines = prometheus.NewDesc("twine_profile_machines", "Machines, by how they stand with a profile.",
		[]string{"profile", "state"}, nil)
	profileStopped = prometheus.NewDesc("twine_profile_stopped", "1 while a profile is halted or paused.", []string{"profile"}, nil)
	profileSwitch  = prometheus.NewDesc("twine_profile_switch_median_seconds", "The median time of a switch.", []string{"profile"}, nil)
)

func (f *Frontend) collectProfiles(out samples) {
	state := f.Replicas.Root.Store.State()
	for _, row := range view.ProfileSummaries(state) {
		for name, count := range map[string]int{
			"updated": row.Updated, "switching": row.Switching, "draining": row.Draining, "warm": row.Warm,
			"outdated": row.Machines - row.Updated - row.Switching - row.Draining,
		} {
			out.gauge(profileMachines, float64(count), row.Name, name)
		}

		record, stopped := state.Profile(row.Name), 1.0
		if record.Rolls() {
			stopped = 0
		}
		out.gauge(profileStopped, stopped, row.Name)
		out.gauge(profileSwitch, record.SwitchTimes().Median.Std().Seconds(), row.Name)
	}
}
