package command

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func listMachines(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	machines, err := machinesOf(ctx, client, out, cmd.String("entitlement"), out.json || cmd.Bool("all"))
	if err != nil {
		return err
	}

	place := shortTopology(machines)
	var flagged []structs.MachineSummary
	columns := newTable("NAME", "STATE", "ENTITLEMENT", "LOAN", "NEXT", "PROFILE", "ADDRESS", "TASKS", "CPU", "MEMORY", "TOPOLOGY",
		"TYPE", "GPU", "GPU-MODEL", "REASON")
	err = printList(out, machines, columns, func(m structs.MachineSummary) []any {
		if len(m.Warnings) > 0 {
			flagged = append(flagged, m)
		}
		return []any{
			m.Name, m.State, cmp.Or(m.Entitlement, "(free)"), onlyIf(m.Loan, "yes"), m.Next, m.Profile, m.Address, m.TaskCount,
			fmt.Sprintf("%s/%s", m.Reserved.CPU, m.Capacity.CPU),
			fmt.Sprintf("%s/%s", m.Reserved.Memory, m.Capacity.Memory),
			place(m.Topology), m.Type, gpuUse(m), strings.Join(m.GPUModels, ","), m.Unavailable.Reason(),
		}
	}, "LOAN", "NEXT", "PROFILE", "TOPOLOGY", "TYPE", "GPU", "GPU-MODEL", "REASON")

	if len(flagged) > 0 {
		out.warn("machine %s: %s", flagged[0].Name, flagged[0].Warnings[0])
	}
	if len(flagged) > 1 {
		out.warn(`%d machines have warnings; "twine machine list -json" shows them all`, len(flagged))
	}
	return err
}

// shortTopology returns a function that leaves out of a topology the levels that none of the machines sets.
func shortTopology(machines []structs.MachineSummary) func(topology string) string {
	set := map[int]bool{}
	for _, machine := range machines {
		for i, level := range strings.Split(machine.Topology, "/") {
			set[i] = set[i] || level != structs.DefaultTopologyLevel
		}
	}

	return func(topology string) string {
		var levels []string
		for i, level := range strings.Split(topology, "/") {
			if set[i] {
				levels = append(levels, level)
			}
		}
		return strings.Join(levels, "/")
	}
}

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

	status, _, err := client.EntitlementStatus(ctx, entitlement, api.ReadOptions{})
	if status.Parent != "" {
		out.warn("%s is a child and holds no machines, so these are those of %s", entitlement, status.Parent)
	}
	return cmp.Or(status.Parent, entitlement), err
}

// gpuUse returns "RESERVED/OFFERED", or "" for a machine that has nothing to do with GPUs.
func gpuUse(m structs.MachineSummary) string {
	if m.Reserved.GPU == 0 && m.Capacity.GPU == 0 {
		return ""
	}
	return fmt.Sprintf("%s/%s", m.Reserved.GPU, m.Capacity.GPU)
}
