package frontend

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// maxOversights bounds those that one answer spells out.
const maxOversights = 10

// foresee returns what a request that has passed its checks would do to the state.
func foresee(state *root.State, request structs.ApplyEntitlementsRequest) structs.ApplyEntitlementsResponse {
	response := structs.ApplyEntitlementsResponse{Changes: map[string][]structs.FieldChange{}}
	for _, spec := range request.Entitlements {
		outcome := structs.OutcomeUnchanged
		if record := state.Entitlement(spec.Name); record == nil {
			outcome = structs.OutcomeCreated
		} else if changes(record, spec) {
			outcome, response.Changes[spec.Name] = structs.OutcomeUpdated, view.Diff(record.Spec, spec)
		}
		response.Entitlements = append(response.Entitlements, structs.Applied{Name: spec.Name, Outcome: outcome})
	}

	for _, machineType := range request.MachineTypes {
		outcome := structs.OutcomeUnchanged
		if known := state.Machines.Grid.Types.Get(machineType.Name); known == nil {
			outcome = structs.OutcomeCreated
		} else if !reflect.DeepEqual(*known, machineType) {
			outcome = structs.OutcomeUpdated
		}
		response.MachineTypes = append(response.MachineTypes, structs.Applied{Name: machineType.Name, Outcome: outcome})
	}
	return response
}

// oversights warns of what a request may do, but probably does not mean to.
func (f *Frontend) oversights(state *root.State, request structs.ApplyEntitlementsRequest) (warnings []string) {
	for _, spec := range request.Entitlements {
		record := state.Entitlement(spec.Name)
		if record == nil || len(record.Spec.Quotas) == 0 || len(spec.Quotas) > 0 {
			continue
		}
		if held := f.adopted(record); held != nil && held.Usage().Total.Tasks > 0 {
			warnings = append(warnings, "entitlement "+spec.Name+
				" has running tasks and loses all its quotas: they lose that ceiling and that promise, and may have to make way for others")
		}
	}

	warnings = append(warnings, unknownNames(state, request)...)
	warnings = append(warnings, profileSwaps(state, request)...)
	warnings = append(warnings, profileShortfalls(state, request, f.isUp)...)
	if more := len(warnings) - maxOversights; more > 1 {
		return append(warnings[:maxOversights], fmt.Sprintf("and %d more warnings like these", more))
	}
	return warnings
}

// unknownNames finds the types, regions and datacenters that no machine has, up or down. A cluster with no machine has no names to go by.
func unknownNames(state *root.State, request structs.ApplyEntitlementsRequest) (warnings []string) {
	type name struct{ kind, region, text string }
	known := map[name]bool{}
	for record := range state.Machines.All() {
		place := &record.Facts.Topology
		known[name{"type", "", record.Facts.Type}], known[name{"region", "", place.Region}] = true, true
		known[name{"datacenter", "", place.Datacenter}], known[name{"datacenter", place.Region, place.Datacenter}] = true, true
	}
	if len(known) == 0 {
		return nil
	}

	check := func(user string, n name) {
		if n.text != "" && !known[n] {
			known[n] = true // Once is enough.
			warnings = append(warnings, fmt.Sprintf("no machine has the %s %s, which %s names: see `twine machine list`",
				n.kind, strings.TrimPrefix(n.region+"/"+n.text, "/"), user))
		}
	}

	for _, spec := range request.Entitlements {
		user := "entitlement " + spec.Name
		for _, quota := range spec.Quotas {
			check(user, name{"region", "", quota.Region})
			check(user, name{"type", "", quota.Type})
		}
		for _, pin := range spec.Datacenters {
			if region, datacenter, qualified := strings.Cut(pin, "/"); qualified {
				check(user, name{"datacenter", region, datacenter})
			} else {
				check(user, name{"datacenter", "", pin})
			}
		}
	}
	for _, machineType := range request.MachineTypes {
		check("a machine_type block", name{"type", "", machineType.Name})
	}
	return warnings
}
