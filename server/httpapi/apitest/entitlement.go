package apitest

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

func entitlementNotFound(name string) error {
	return structs.Errorf(structs.CodeNotFound, "there is no entitlement %s", name)
}

// ListEntitlements implements httpapi.Entitlements.
func (b *Backend) ListEntitlements(page paging.Page) ([]structs.EntitlementSummary, string, error) {
	all := Look(b, func(s *State) (all []structs.EntitlementSummary) {
		for _, name := range slices.Sorted(maps.Keys(s.Entitlements)) {
			all = append(all, s.Entitlements[name].EntitlementSummary)
		}
		return all
	})

	entitlements, next := pageOf(all, page, func(entitlement structs.EntitlementSummary) string { return entitlement.Name })
	return entitlements, next, nil
}

// EntitlementStatus implements httpapi.Entitlements.
func (b *Backend) EntitlementStatus(name string) (structs.EntitlementStatus, error) {
	status := Look(b, func(s *State) structs.EntitlementStatus { return s.Entitlements[name] })
	if status.Name == "" {
		return status, entitlementNotFound(name)
	}
	return status, nil
}

// MachineTypes implements httpapi.Entitlements.
func (b *Backend) MachineTypes() []structs.MachineType {
	return Look(b, func(s *State) (types []structs.MachineType) {
		for _, name := range slices.Sorted(maps.Keys(s.MachineTypes)) {
			types = append(types, s.MachineTypes[name])
		}
		return types
	})
}

// WatchEntitlements implements httpapi.Entitlements.
func (b *Backend) WatchEntitlements(ctx context.Context) <-chan struct{} { return b.watch(ctx) }

// ApplyEntitlements implements httpapi.Entitlements. The entitlements that it stores hold and use nothing.
func (b *Backend) ApplyEntitlements(
	_ context.Context, key string, request structs.ApplyEntitlementsRequest,
) (response structs.ApplyEntitlementsResponse, err error) {
	err = b.write(key, func(s *State) (refusal error) {
		if response.Warnings, refusal = s.Review(request); refusal != nil {
			return refusal
		}

		entitlements, types := s.Entitlements, s.MachineTypes
		if request.DryRun {
			entitlements, types = maps.Clone(entitlements), maps.Clone(types)
		}

		for _, spec := range request.Entitlements {
			status := structs.EntitlementStatus{Spec: spec, EntitlementSummary: structs.EntitlementSummary{
				Name: spec.Name, Parent: spec.Parent, Shard: "first", Promised: spec.Quotas,
			}}
			for _, quota := range spec.Quotas {
				status.Quotas = append(status.Quotas, structs.QuotaStatus{Promised: quota})
			}
			response.Entitlements = append(response.Entitlements, put(entitlements, spec.Name, status))
		}
		for _, machineType := range request.MachineTypes {
			response.MachineTypes = append(response.MachineTypes, put(types, machineType.Name, machineType))
		}
		return nil
	})
	return response, err
}

func put[T any](table map[string]T, name string, value T) structs.Applied {
	old, found := table[name]
	table[name] = value

	switch {
	case !found:
		return structs.Applied{Name: name, Outcome: structs.OutcomeCreated}
	case reflect.DeepEqual(old, value):
		return structs.Applied{Name: name, Outcome: structs.OutcomeUnchanged}
	}
	return structs.Applied{Name: name, Outcome: structs.OutcomeUpdated}
}

// DeleteEntitlement implements httpapi.Entitlements.
func (b *Backend) DeleteEntitlement(_ context.Context, key, name string) error {
	return b.write(key, func(s *State) error {
		if _, found := s.Entitlements[name]; !found {
			return entitlementNotFound(name)
		}

		delete(s.Entitlements, name)
		return nil
	})
}
