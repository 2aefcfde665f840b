package frontend

import (
	"fmt"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/promise"
	"github.com/twine/twine/structs"
)

// profileShortfalls warns of each promise that the machines which can take its profile could not keep, even for it alone.
func profileShortfalls(state *root.State, request structs.ApplyEntitlementsRequest, isUp func(*broker.Machine) bool) (warnings []string) {
	speeds := promise.Promises{MachineTypes: machineTypesOf(state)}.With(nil, request.MachineTypes)
	fleets := map[string]*ableFleet{}

	for _, spec := range request.Entitlements {
		profile := state.Profile(spec.Profile)
		if profile == nil || len(spec.Quotas) == 0 {
			continue
		}
		if fleets[profile.Name] == nil {
			fleets[profile.Name] = ableFor(state, profile.Newest().Settings, isUp)
		}

		fleet := fleets[profile.Name]
		if !fleet.narrowed {
			continue // Any shortfall is the whole fleet's, and has been told.
		}
		if outlook := promise.Assess(&fleet.Fleet, speeds.With([]structs.Entitlement{spec}, nil), spec.Name); len(outlook.Shortfalls) > 0 {
			warnings = append(warnings, fmt.Sprintf("counting only the machines that can take profile %s, %s: see `twine profile status %[1]s`",
				profile.Name, outlook.Shortfalls[0]))
		}
	}
	return warnings
}

// profileSwaps warns of the machines that are drained because their entitlement names another profile.
func profileSwaps(state *root.State, request structs.ApplyEntitlementsRequest) (warnings []string) {
	swapped := map[string]int{}
	for _, spec := range request.Entitlements {
		if record := state.Entitlement(spec.Name); record != nil && record.Spec.Profile != spec.Profile {
			swapped[spec.Name] = 0
		}
	}
	if len(swapped) == 0 {
		return nil
	}

	for record := range state.Machines.All() {
		if _, found := swapped[record.Owner]; found {
			swapped[record.Owner]++
		}
	}
	for _, spec := range request.Entitlements {
		if held := swapped[spec.Name]; held > 0 {
			warnings = append(warnings, fmt.Sprintf(
				"entitlement %s changes its profile: the machines that it holds (%d) are drained and switched in turn", spec.Name, held))
		}
	}
	return warnings
}

// ableFleet is the machines that can take some settings.
type ableFleet struct {
	promise.Fleet

	// narrowed says that the settings rule out a machine that is up.
	narrowed bool
}

func ableFor(state *root.State, settings *structs.HostSettings, isUp func(*broker.Machine) bool) *ableFleet {
	fleet := &ableFleet{}
	for record := range state.Machines.All() {
		switch facts := record.Facts; {
		case !isUp(record):
		case settings.Obstacle(facts) != "":
			fleet.narrowed = true
		default:
			fleet.Add(facts.Topology, facts.Type, facts.Capacity)
		}
	}
	return fleet
}
