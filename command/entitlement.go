package command

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func entitlementCommand() *cli.Command {
	return &cli.Command{
		Name:  "entitlement",
		Usage: "Promise capacity to teams, and see how it is used",
		Description: describe("An entitlement takes machines from the shared pool as its jobs need them, within its quotas.",
			"twine entitlement apply teams.hcl", "twine entitlement status search"),
		Commands: []*cli.Command{
			entitlementApplyCommand(),
			{
				Name:  "list",
				Usage: "List the entitlements",
				Description: describe(
					"PROMISED is the sum of the quotas. HELD counts machines within them, and LOANS those that may\n"+
						"be recalled. TASKS, BORROWED and WAITING count tasks; CPU, MEMORY and GPU are what TASKS\n"+
						"reserve. A parent's figures include its children's, which follow it.", "twine entitlement list"),
				Flags:  []cli.Flag{jsonFlag()},
				Action: connected(listEntitlements),
			},
			entitlementStatusCommand(),
			entitlementMigrateCommand(),
			entitlementRebalanceCommand(),
			{
				Name:        "delete",
				Usage:       "Remove an entitlement",
				ArgsUsage:   "NAME",
				Description: describe(`It must have no jobs and no children, and cannot be "default".`, "twine entitlement delete search"),
				Flags:       []cli.Flag{jsonFlag()},
				Action:      onNamed("entitlement", deleteEntitlement),
			},
		},
	}
}

// onNamed makes the action of a command whose argument is the name of a thing of the kind.
func onNamed(kind string, do func(ctx context.Context, client *api.Client, out *console, name string) error) cli.ActionFunc {
	return func(ctx context.Context, cmd *cli.Command) error {
		name := cmd.Args().First()
		if err := structs.ValidateName(kind, name); err != nil {
			return usageErrorf("%w", err)
		}

		out := newConsole(cmd)
		return withClient(out, func(client *api.Client) error { return do(ctx, client, out, name) })
	}
}

func listEntitlements(ctx context.Context, _ *cli.Command, client *api.Client, out *console) error {
	entitlements, err := client.AllEntitlements(ctx)
	if err != nil {
		return err
	}

	// A parent has no Parent, and so sorts before its children.
	slices.SortStableFunc(entitlements, func(a, b structs.EntitlementSummary) int {
		return cmp.Or(cmp.Compare(cmp.Or(a.Parent, a.Name), cmp.Or(b.Parent, b.Name)), cmp.Compare(a.Parent, b.Parent))
	})

	sharded := slices.ContainsFunc(entitlements, func(e structs.EntitlementSummary) bool { return e.Shard != entitlements[0].Shard })

	columns := newTable(
		"NAME", "PARENT", "JOBS", "PROMISED", "HELD", "LOANS", "TASKS", "BORROWED", "WAITING", "CPU", "MEMORY", "GPU", "REGIONS", "SHARD")
	return printList(out, entitlements, columns, func(e structs.EntitlementSummary) []any {
		var held, loans any = e.Held.Machines, e.Loans.Machines
		if e.Parent != "" {
			held, loans = "", ""
		}
		if !sharded {
			e.Shard = ""
		}
		return []any{
			e.Name, e.Parent, e.Jobs, sumOfQuotas(e.Promised), held, loans,
			e.Used.Tasks, e.Borrowed.Tasks, e.Waiting.Tasks, e.Used.CPU, e.Used.Memory, unlessZero(e.Used.GPU), regionsOf(e.Promised), e.Shard,
		}
	}, "PARENT", "GPU", "REGIONS", "SHARD")
}

// regionsOf returns a text such as "east,west", which is empty for quotas that are for anywhere.
func regionsOf(quotas []structs.Quota) string {
	var regions []string
	for _, quota := range quotas {
		regions = append(regions, quota.Region)
	}
	slices.Sort(regions)
	return strings.Join(slices.Compact(regions), ",")
}

// sumOfQuotas returns a text with no spaces, such as "machines=200,gpu=8".
func sumOfQuotas(quotas []structs.Quota) string {
	var sum structs.Quota
	for _, quota := range quotas {
		addBound(&sum.Machines, quota.Machines)
		addBound(&sum.RRU, quota.RRU)
		addBound(&sum.CPU, quota.CPU)
		addBound(&sum.Memory, quota.Memory)
		addBound(&sum.GPU, quota.GPU)
		addBound(&sum.Power, quota.Power)
	}
	return strings.NewReplacer(", ", ",", " ", "=").Replace(sum.Size())
}

func addBound[T ~int | ~int64](sum **T, bound *T) {
	if bound != nil {
		*sum = new(*cmp.Or(*sum, new(T)) + *bound)
	}
}

func deleteEntitlement(ctx context.Context, client *api.Client, out *console, name string) error {
	return reportDeleted(out, "entitlement", name, client.DeleteEntitlement(ctx, name, api.WriteOptions{}))
}

// reportDeleted says that a thing of the kind was deleted, unless that ended in an error.
func reportDeleted(out *console, kind, name string, err error) error {
	switch {
	case err != nil:
		return err
	case out.json:
		return out.printJSON(map[string]string{"name": name})
	}
	out.say("Deleted %s %s.", kind, name)
	return nil
}
