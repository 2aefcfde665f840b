package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/profile"
	"github.com/twine/twine/structs"
)

// maxListed bounds the machines and the obstacles in a profile's status.
const maxListed = 20

// ProfileSummaries returns the rows of all profiles.
func ProfileSummaries(pool *root.State) []structs.ProfileSummary {
	summaries := []structs.ProfileSummary{}
	if pool.ProfileCount() > 0 {
		census := profile.Take(pool)
		for record := range pool.Profiles() {
			summaries = append(summaries, profileSummary(census, record))
		}
	}
	return summaries
}

func profileSummary(census *profile.Census, record *root.Profile) structs.ProfileSummary {
	summary := structs.ProfileSummary{
		Name: record.Name, Version: record.Newest().Version, Entitlements: []string{}, Rollout: record.Rollout, Paused: record.Paused,
	}
	for _, user := range census.Users(record.Name) {
		summary.Entitlements = append(summary.Entitlements, user.Name)
		summary.Machines, summary.Updated = summary.Machines+user.Held, summary.Updated+len(user.Updated)
		summary.Switching, summary.Draining = summary.Switching+len(user.Switching), summary.Draining+len(user.Draining)
	}
	for _, machine := range census.Free {
		if machine.Host().Has(record.Shape()) {
			summary.Warm++
		}
	}
	return summary
}

// ProfileStatus describes a profile.
func ProfileStatus(pool *root.State, record *root.Profile) structs.ProfileStatus {
	census := profile.Take(pool)
	status := structs.ProfileStatus{
		ProfileSummary: profileSummary(census, record), Spec: record.Spec(record.Newest()), SwitchTimes: record.SwitchTimes(),
		Failures: append([]structs.SwitchFailure{}, record.Failures...), Underway: []structs.MachineSwitch{},
	}
	status.Able, status.Obstacles = abilities(pool, record.Newest().Settings)

	for _, user := range census.Users(record.Name) {
		for _, machine := range slices.Concat(user.Draining, user.Switching) {
			underway := structs.MachineSwitch{Machine: machine.Name, State: structs.MachineSwitching, Since: machine.Host().Since}
			if drain, found := machine.Unavailable.From(structs.SourceProfile); found {
				underway.State, underway.Since = structs.MachineDraining, drain.Since
			}
			if len(status.Underway) < maxListed {
				status.Underway = append(status.Underway, underway)
			}
		}
	}

	for i, version := range slices.Backward(record.Versions) {
		entry := structs.ProfileVersion{Version: version.Shape.Version, CreatedAt: version.CreatedAt, CopyOf: version.CopyOf}
		if entry.Changes = []structs.FieldChange{}; i > 0 {
			entry.Changes = Diff(record.Spec(record.Versions[i-1].Shape), record.Spec(version.Shape))
		}
		status.History = append(status.History, entry)
	}
	return status
}

// abilities counts the machines that can take some settings, and the others by their reason, the most common first.
func abilities(pool *root.State, settings *structs.HostSettings) (able int, obstacles []structs.ProfileObstacle) {
	counts := map[string]int{}
	for machine := range pool.Machines.All() {
		counts[settings.Obstacle(machine.Facts)]++
	}

	obstacles = []structs.ProfileObstacle{}
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		if reason != "" {
			obstacles = append(obstacles, structs.ProfileObstacle{Reason: reason, Machines: counts[reason]})
		}
	}
	slices.SortStableFunc(obstacles, func(a, b structs.ProfileObstacle) int { return cmp.Compare(b.Machines, a.Machines) })
	return counts[""], obstacles[:min(len(obstacles), maxListed)]
}

// DescribeProfileChange adds to the answer of a command what it does to the fleet. The states are from before and after it.
func DescribeProfileChange(before, after *root.State, change *structs.ProfileChange) {
	record := after.Profile(change.Name)
	if old := before.Profile(change.Name); old != nil {
		change.Changes = Diff(old.Spec(old.Newest()), record.Spec(record.Newest()))
	}

	settings, unable := record.Newest().Settings, 0
	for _, user := range profile.Take(after).Users(record.Name) {
		for _, machine := range slices.Concat(user.Draining, user.Outdated) {
			if settings.Obstacle(machine.Facts) != "" {
				unable++
			} else if change.Drains++; settings.RebootsFrom(machine.Host().Shape.Settings) {
				change.Reboots++
			}
		}
	}

	switch able, obstacles := abilities(after, settings); {
	case able == 0 && len(obstacles) > 0:
		change.Warnings = append(change.Warnings, "no machine can take it: "+obstacles[0].Reason)
	case unable > 0:
		change.Warnings = append(change.Warnings,
			fmt.Sprintf("%d of its machines cannot take it, so its rollout will halt when only those are left", unable))
	}
}

func addHost(summary *structs.MachineSummary, record *broker.Machine) {
	host := record.Profiled
	if host == nil {
		return
	}

	summary.Host = &structs.MachineHost{
		Profile: host.Shape.Profile, Version: host.Shape.Version, State: host.State, Since: host.Since, Reason: host.Reason,
		Drifts: host.Drifts, Drift: host.Drift, WarmFor: host.WarmFor,
	}
	if summary.Profile = profileOf(record); host.State == structs.HostFailed {
		summary.Warnings = append(summary.Warnings, "its switch failed: "+host.Reason)
	}
	if host.Unsound {
		summary.Warnings = append(summary.Warnings, "its settings could not be put back, so it serves nobody until `twine machine undrain`")
	}
}
