package command

import (
	"context"
	"fmt"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func jobHistoryCommand() *cli.Command {
	return &cli.Command{
		Name:      "history",
		Usage:     "List a job's versions, what became of each, and what it changed",
		ArgsUsage: "JOB",
		Description: describe(fmt.Sprintf("A job remembers its %d newest versions, and the last that was proven.", structs.MaxHistory),
			"twine job history web"),
		Flags:  []cli.Flag{jsonFlag()},
		Action: onJob(showHistory),
	}
}

func showHistory(ctx context.Context, _ *cli.Command, client *api.Client, out *console, id structs.JobID) error {
	history, _, err := client.JobHistory(ctx, id, api.ReadOptions{})
	if err != nil {
		return err
	}

	now := time.Now()
	row := func(v structs.JobVersion) []any {
		return []any{v.Version, timestamp(v.CreatedAt), age(v.CreatedAt, now), v.Outcome, unlessZero(v.CopyOf), v.Reason}
	}
	columns := newTable("VERSION", "CREATED", "AGE", "OUTCOME", "COPY-OF", "REASON")
	if err := printList(out, history, columns, row, "COPY-OF", "REASON"); err != nil || out.json {
		return err
	}

	for i := 1; i < len(history); i++ {
		out.say("")
		out.say("Version %d, against version %d:", history[i-1].Version, history[i].Version)
		printChanges(out, history[i-1].Changes)
	}
	return nil
}

func jobRevertCommand() *cli.Command {
	return &cli.Command{
		Name:      "revert",
		Usage:     "Go back to an earlier version of a job",
		ArgsUsage: "JOB",
		Description: describe("It makes a new version with the old spec, and rolls that out within the budget.\nThe job keeps its size.",
			"twine job revert web", "twine job revert web -version 3"),
		Flags:  append([]cli.Flag{versionFlag("Go back to version `N`", "the last proven one")}, waitFlags()...),
		Action: revertJob,
	}
}

func revertJob(ctx context.Context, cmd *cli.Command) error {
	send := func(ctx context.Context, client *api.Client, id structs.JobID) (structs.JobChange, error) {
		return client.RevertJob(ctx, id, structs.RevertJobRequest{Version: cmd.Int("version")}, api.WriteOptions{})
	}
	return jobWrite{doing: "reverting", send: send}.run(ctx, cmd)
}

func jobPromoteCommand() *cli.Command {
	return &cli.Command{
		Name:      "promote",
		Usage:     "Let a new version go on from its canaries to all tasks",
		ArgsUsage: "JOB",
		Description: describe("If the canaries have not been healthy for min_healthy yet, it takes effect once they have.",
			"twine job promote web", "twine job promote web -version 4"),
		Flags:  append([]cli.Flag{versionFlag("Refuse unless version `N` is the newest", "any")}, waitFlags()...),
		Action: promoteJob,
	}
}

func promoteJob(ctx context.Context, cmd *cli.Command) error {
	send := func(ctx context.Context, client *api.Client, id structs.JobID) (structs.JobChange, error) {
		return client.PromoteJob(ctx, id, structs.PromoteJobRequest{Version: cmd.Int("version")}, api.WriteOptions{})
	}
	return jobWrite{doing: "promoting", send: send}.run(ctx, cmd)
}
