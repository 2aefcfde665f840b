package command

import (
	"cmp"
	"context"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// machinesOf returns the machines that an entitlement holds, or with "" those of the cluster: all, or the first page.
func machinesOf(ctx context.Context, client *api.Client, out *console, entitlement string, all bool) ([]structs.MachineSummary, error) {
	owner, err := holderFor(ctx, client, out, entitlement)
	if err != nil {
		return nil, err
	}
	if all {
		return client.AllMachines(ctx, structs.MachineQuery{Entitlement: owner})
	}

	machines, meta, err := client.Machines(ctx, structs.MachineQuery{Entitlement: owner}, api.ReadOptions{Limit: structs.MaxPageLimit})
	if meta.NextPage != "" {
		out.warn("these are only the first %d machines: -all or -json lists every one, and -entitlement fewer", len(machines))
	}
	return machines, err
}

// holderFor returns the entitlement that holds the named one's machines. A child's are its parent's.
func holderFor(ctx context.Context, client *api.Client, out *console, entitlement string) (string, error) {
	if entitlement == "" {
		return "", nil
	}
	if err := structs.ValidateName("entitlement", entitlement); err != nil {
		return "", usageErrorf("-entitlement: %w", err)
	}

	status, _, err := client.EntitlementStatus(ctx, entitlement, api.ReadOptions{})
	if status.Parent != "" {
		out.warn("%s is a child and holds no machines, so these are those of %s", entitlement, status.Parent)
	}
	return cmp.Or(status.Parent, entitlement), err
}
