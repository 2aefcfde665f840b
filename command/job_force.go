package command

import (
	"context"
	"fmt"
	"slices"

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
			"Each stop is an event. The controller is asked about later stops as before. The command\n"+
			"waits until the forced stops are over.",
			"twine job force db -index 2", "twine job force db -over-budget"),
		Flags: append([]cli.Flag{
			indexesFlag(),
			&cli.BoolFlag{Name: "over-budget", Usage: "Override the disruption budget too"},
		}, waitFlags()...),
		Action: interruptible(onJob(forceJob)),
	}
}

func forceJob(ctx context.Context, cmd *cli.Command, client *api.Client, out *console, id structs.JobID) error {
	request := structs.ForceJobRequest{Indexes: cmd.IntSlice("index"), OverBudget: cmd.Bool("over-budget")}

	// Stops that come later are not forced, so these are noted first.
	before, err := client.JobStatusWithAllTasks(ctx, id)
	if err != nil {
		return err
	}
	forced := map[string]bool{}
	for _, task := range before.Tasks {
		if task.Operation != nil && (len(request.Indexes) == 0 || slices.Contains(request.Indexes, task.Index)) {
			forced[task.Operation.ID] = true
		}
	}

	change, err := client.ForceJob(ctx, id, request, api.WriteOptions{})
	if err != nil {
		return explainWrite(ctx, err)
	}
	out.say("%s: forcing its stops", id)
	if err := out.printJSONIfAsked(change); err != nil || cmd.Bool("detach") {
		return err
	}

	err = poll(ctx, out, cmd.Duration("timeout"), goesOn("job status", id), lookAtStops(client, id, forced))
	if err == nil {
		out.say("%s: the forced stops are over", id)
	}
	return err
}

// lookAtStops ends once no task of the job has one of the operations.
func lookAtStops(client *api.Client, id structs.JobID, operations map[string]bool) look {
	return func(ctx context.Context, progress *progress) (bool, error) {
		status, err := client.JobStatusWithAllTasks(ctx, id)
		if structs.CodeOf(err) == structs.CodeNotFound {
			return true, nil // The stops were those of its deletion.
		} else if err != nil {
			return false, err
		}

		left := slices.DeleteFunc(status.Tasks, func(task structs.TaskStatus) bool {
			return task.Operation == nil || !operations[task.Operation.ID]
		})
		if len(left) == 0 {
			return true, nil
		}

		var reasons []reason
		if status.BlockedBy != "" {
			reasons = []reason{{kind: "blocked", text: fmt.Sprintf("%s: blocked: %s", id, status.BlockedBy), stage: len(left)}}
		}
		progress.show([]string{fmt.Sprintf("%s: %s left", id, counted(len(left), "stop"))}, reasons)
		return false, nil
	}
}
