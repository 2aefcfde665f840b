package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func entitlementMigrateCommand() *cli.Command {
	return &cli.Command{
		Name:      "migrate",
		Usage:     "Move an entitlement and its children to another shard",
		ArgsUsage: "ENTITLEMENT",
		Description: describe("No task is restarted, and writes wait for a moment. Naming the shard that it is in calls a migration off.",
			"twine entitlement migrate search -shard second"),
		Flags:  append([]cli.Flag{&cli.StringFlag{Name: "shard", Usage: "The `SHARD` that is to have it", Required: true}}, waitFlags()...),
		Action: interruptible(connected(migrateEntitlement)),
	}
}

func migrateEntitlement(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	name, to := cmd.Args().First(), cmd.String("shard")
	before, _, err := client.Migration(ctx, name, api.ReadOptions{})
	if err != nil {
		return err
	}
	status, err := client.MigrateEntitlement(ctx, name, structs.MigrateEntitlementRequest{Shard: to}, api.WriteOptions{})
	if err != nil {
		return explainWrite(ctx, err)
	}

	out.warnOf(status.Warnings)
	if !cmd.Bool("detach") {
		if status, err = followMigration(ctx, client, out, status, cmd.Duration("timeout")); err != nil {
			return err
		}
	}

	switch {
	case status.State == "" && status.Shard != to:
		return fmt.Errorf("entitlement %s stays in shard %s, since %s", name, status.Shard,
			cmp.Or(status.Setback, "another request has sent it there"))
	case out.json:
		return out.printJSON(status)
	}
	out.say("Entitlement %s %s.", name, migrationOutcome(before, status, to))
	return nil
}

// migrationOutcome says what came of a request that has not failed.
func migrationOutcome(before, after structs.Migration, to string) string {
	switch {
	case before.Shard == to && before.To != "":
		return fmt.Sprintf("stays in shard %s: its migration to %s is called off", to, before.To)
	case after.State != "":
		return "is on its way to shard " + to
	case before.Shard == to:
		return "is in shard " + to + " already"
	}
	return fmt.Sprintf("has moved from %s, and is in shard %s", before.Shard, to)
}

// describeMigration returns a text such as "to shard second (copying, 3 parts copied)".
func describeMigration(migration structs.Migration) string {
	if migration.To == "" {
		return fmt.Sprintf("(%s until shard %s takes it up)", migration.State, migration.Shard)
	}
	return fmt.Sprintf("to shard %s (%s, %s copied)", migration.To, migration.State, counted(migration.Chunks, "part"))
}

// followMigration returns the migration as it stands once it has ended.
func followMigration(
	ctx context.Context, client *api.Client, out *console, status structs.Migration, timeout time.Duration,
) (structs.Migration, error) {
	name := status.Entitlement
	err := poll(ctx, out, timeout, goesOn("entitlement status", name), func(ctx context.Context, progress *progress) (bool, error) {
		if status.State == "" {
			return true, nil
		}
		progress.show([]string{fmt.Sprintf("%s: %s, %s copied", name, status.State, counted(status.Chunks, "part"))}, nil)

		next, meta, err := client.Migration(ctx, name, api.ReadOptions{})
		if err != nil || slices.Contains(meta.Behind, "root") {
			return false, cmp.Or(err, error(errNoLeader))
		}
		status = next
		return status.State == "", nil
	})
	return status, err
}
