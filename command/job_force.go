package command

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func jobForceCommand() *cli.Command {
	return &cli.Command{
		Name:      "force",
		Usage:     "Overrule a job's controller for the stops that wait",
		ArgsUsage: "JOB",
		Description: describe("The tasks are stopped within the job's budget or, if it states none, one at a time.\n"+
			"Each stop is an event. The controller is asked about later stops as before.",
			"twine job force db -index 2", "twine job force db -over-budget"),
		Flags: []cli.Flag{
			indexFlag("Only the task with index `N`; may be repeated"),
			&cli.BoolFlag{Name: "over-budget", Usage: "Override the disruption budget too"},
			jsonFlag(),
		},
		Action: onJob(forceJob),
	}
}

func forceJob(ctx context.Context, cmd *cli.Command, client *api.Client, out *console, id structs.JobID) error {
	request := structs.ForceJobRequest{Indexes: cmd.IntSlice("index"), OverBudget: cmd.Bool("over-budget")}
	change, err := client.ForceJob(ctx, id, request, api.WriteOptions{})
	switch {
	case err != nil:
		return err
	case out.json:
		return out.printJSON(change)
	}
	out.say("%s: forced; `twine job status %s` shows how far it has come", id, id)
	return nil
}

func controlKeyCommand() *cli.Command {
	return &cli.Command{
		Name:        "control-key",
		Usage:       "Print the public key with which controllers verify the cluster's calls",
		Description: describe("It is no secret.", "twine operator control-key"),
		Flags:       []cli.Flag{jsonFlag()},
		Action:      connected(printControlKeys),
	}
}

func printControlKeys(ctx context.Context, _ *cli.Command, client *api.Client, out *console) error {
	keys, _, err := client.ControlKeys(ctx, api.ReadOptions{})
	switch {
	case err != nil:
		return err
	case out.json:
		return out.printJSON(keys)
	}
	for _, key := range keys.Keys {
		out.say("%s", key)
	}
	return nil
}
