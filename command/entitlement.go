package command

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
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
				ArgsUsage:   "ENTITLEMENT",
				Description: describe(`It must have no jobs and no children, and cannot be "default".`, "twine entitlement delete search"),
				Flags:       []cli.Flag{jsonFlag()},
				Action:      connected(deleteEntitlement),
			},
		},
	}
}

func deleteEntitlement(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	name := cmd.Args().First()
	return reportDeleted(out, "entitlement", name, client.DeleteEntitlement(ctx, name, api.WriteOptions{}))
}
