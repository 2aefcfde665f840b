package command

import (
	"context"
	"slices"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// machinesOf returns the machines that an entitlement holds, or with "" all. A child's are its parent's.
func machinesOf(ctx context.Context, client *api.Client, out *console, entitlement string) ([]structs.MachineSummary, error) {
	if entitlement == "" {
		return client.AllMachines(ctx)
	}
	if err := structs.ValidateName("entitlement", entitlement); err != nil {
		return nil, usageErrorf("-entitlement: %w", err)
	}

	status, _, err := client.EntitlementStatus(ctx, entitlement, api.ReadOptions{})
	if err != nil {
		return nil, err
	}
	if status.Parent != "" {
		out.warn("%s is a child and holds no machines, so these are those of %s", entitlement, status.Parent)
		entitlement = status.Parent
	}

	machines, err := client.AllMachines(ctx)
	return slices.DeleteFunc(machines, func(m structs.MachineSummary) bool { return m.Entitlement != entitlement }), err
}
