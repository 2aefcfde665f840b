package command

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twine/twine/structs"
)

// addHost adds the rows that say how a machine stands with its profile.
func addHost(fields *table, m structs.MachineSummary, now time.Time) {
	host := m.Host
	if host == nil {
		return
	}

	target := "its own settings"
	if host.Profile != "" {
		target = fmt.Sprintf("%s, version %d", host.Profile, host.Version)
	}

	switch since := age(host.Since, now); host.State {
	case structs.HostDone:
		fields.add("Profile", fmt.Sprintf("%s, for %s", target, since))
	case structs.HostFailed:
		fields.addIf("Profile", m.Profile)
		fields.add("Failed to take", fmt.Sprintf("%s, %s ago", target, since))
	default:
		fields.add("Profile", fmt.Sprintf("%s; %s for %s", target, host.State, since))
	}

	fields.addIf("Warm for", host.WarmFor)
	if host.Drifts > 0 {
		fields.add("Drift", fmt.Sprintf("found %s; the last: %s", counted(host.Drifts, "time"), host.Drift))
	}
}

// addAbilities says what a host profile can change on a machine. The reason for each thing that it cannot is in the JSON.
func addAbilities(fields *table, abilities structs.HostAbilities) {
	if abilities.Refusal != "" {
		fields.add("Can change", "nothing: "+abilities.Refusal)
		return
	}

	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(abilities.Can)) {
		if abilities.Cannot[kind] == "" {
			kinds = append(kinds, kind)
		}
	}
	fields.addIf("Can change", strings.Join(kinds, ", "))
	fields.addIf("Cannot change", strings.Join(slices.Sorted(maps.Keys(abilities.Cannot)), ", "))
}
