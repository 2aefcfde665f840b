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
		ArgsUsage: "NAME",
		Description: describe("No task is restarted, and writes wait for a moment. Naming the shard that it is in calls a migration off.",
			"twine entitlement migrate search -shard second"),
		Flags:  append([]cli.Flag{&cli.StringFlag{Name: "shard", Usage: "The `SHARD` that is to have it"}}, waitFlags()...),
		Before: checkWaitFlags,
		Action: func(ctx context.Context, cmd *cli.Command) error {
			if cmd.String("shard") == "" {
				return usageErrorf(`-shard is missing: name one that "twine shard list" shows`)
			}
			if err := structs.ValidateName("shard", cmd.String("shard")); err != nil {
				return usageErrorf("-shard: %w", err)
			}
			return onNamed("entitlement", func(ctx context.Context, client *api.Client, out *console, name string) error {
				return migrateEntitlement(ctx, cmd, client, out, name)
			})(ctx, cmd)
		},
	}
}

func migrateEntitlement(ctx context.Context, cmd *cli.Command, client *api.Client, out *console, name string) error {
	ctx, stop := untilInterrupted(ctx)
	defer stop()

	to := cmd.String("shard")
	before, _, err := client.Migration(ctx, name, api.ReadOptions{})
	if err != nil {
		return err
	}
	status, err := client.MigrateEntitlement(ctx, name, structs.MigrateEntitlementRequest{Shard: to}, api.WriteOptions{})
	if err != nil {
		return explainWrite(ctx, err)
	}

	for _, warning := range status.Warnings {
		out.warn("%s", warning)
	}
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

func followMigration(
	ctx context.Context, client *api.Client, out *console, status structs.Migration, timeout time.Duration,
) (_ structs.Migration, err error) {
	ctx, cancel := within(ctx, timeout)
	defer cancel()
	progress, name := newProgress(out, false), status.Entitlement
	defer func() { progress.finish(err != nil) }()

	for options := (api.ReadOptions{}); status.State != ""; {
		progress.show([]string{fmt.Sprintf("%s: %s, %s copied", name, status.State, counted(status.Chunks, "part"))}, nil)

		switch next, meta, err := client.Migration(ctx, name, options); {
		case ctx.Err() != nil:
			return status, endedEarlyf(`Stopped waiting for entitlement %s. The migration goes on: the same command follows it again.`, name)
		case structs.CodeOf(err) == structs.CodeUnavailable, err == nil && slices.Contains(meta.Behind, "root"):
			time.Sleep(refreshInterval) // An answer from a copy of root that lags may be from before the migration.
		case err != nil:
			return status, fmt.Errorf("the migration is committed, but cannot be followed: %w", err)
		default:
			status, options.Cursor = next, meta.Cursor
		}
	}
	return status, nil
}
