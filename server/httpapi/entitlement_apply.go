package httpapi

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/expression"
)

func (h *handler) applyEntitlements(
	ctx context.Context, _ *call, key string, request structs.ApplyEntitlementsRequest,
) (structs.ApplyEntitlementsResponse, error) {
	if len(request.Entitlements)+len(request.MachineTypes) == 0 {
		return structs.ApplyEntitlementsResponse{}, refuse(structs.CodeInvalid, "entitlements",
			`there is nothing in the request; send {"entitlements": [ENTITLEMENT, ...]}, "machine_types", or both`)
	}
	if err := cmp.Or(admitEntitlements(request.Entitlements), admitMachineTypes(request.MachineTypes)); err != nil {
		return structs.ApplyEntitlementsResponse{}, err
	}

	return h.Entitlements.ApplyEntitlements(ctx, key, request)
}

// admitEntitlements fills in their defaults. Their number is within the limit, which checkShape holds every array to.
func admitEntitlements(entitlements []structs.Entitlement) error {
	seen := make(map[string]bool, len(entitlements))
	for i := range entitlements {
		entitlements[i] = entitlements[i].WithDefaults()
		entitlement := &entitlements[i]

		problems := expression.EntitlementProblems(entitlement)
		if seen[entitlement.Name] {
			problems = append(problems, refuse(structs.CodeInvalid, "name", "it is in the request twice"))
		}
		if len(problems) > 0 {
			return refuse(problems[0].Code, fmt.Sprintf("entitlements[%d].%s", i, problems[0].Field),
				"entitlement %q: %s", clip(entitlement.Name), problems[0].Message)
		}

		seen[entitlement.Name] = true
	}
	return nil
}

func admitMachineTypes(types []structs.MachineType) error {
	if len(types) > structs.MaxMachineTypes {
		return refuse(structs.CodeTooLarge, "machine_types", "the request has %d machine types; the limit is %d",
			len(types), structs.MaxMachineTypes)
	}

	seen := make(map[string]bool, len(types))
	for i, machineType := range types {
		problem := structs.AsError(machineType.Validate())
		if problem == nil && seen[machineType.Name] {
			problem = refuse(structs.CodeInvalid, "name", "it is in the request twice")
		}
		if problem != nil {
			return refuse(problem.Code, fmt.Sprintf("machine_types[%d].%s", i, problem.Field),
				"machine type %q: %s", clip(machineType.Name), problem.Message)
		}

		seen[machineType.Name] = true
	}
	return nil
}
