package command

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// jobWrite is one change to one job.
type jobWrite struct {
	// doing is said once the change is committed.
	doing string
	// stops says that the change is to end every task.
	stops bool
	// removes says that the change is done when the job is gone.
	removes bool
	send    func(context.Context, *api.Client, structs.JobID) (structs.JobChange, error)
}

func jobScaleCommand() *cli.Command {
	return &cli.Command{
		Name:      "scale",
		Usage:     "Set a job's number of tasks",
		ArgsUsage: "JOB COUNT",
		Description: describe("The size lasts until a file with a changed count is run.",
			"twine job scale web 5"),
		Flags:  waitFlags(),
		Action: scaleJob,
	}
}

func scaleJob(ctx context.Context, cmd *cli.Command) error {
	count, err := wholeNumberIn(0, structs.MaxCount)(cmd.Args().Get(1))
	if err != nil {
		return usageErrorf("COUNT must be a whole number from 0 to %d, not %.64q", structs.MaxCount, cmd.Args().Get(1))
	}

	send := func(ctx context.Context, client *api.Client, id structs.JobID) (structs.JobChange, error) {
		return client.ScaleJob(ctx, id, structs.ScaleJobRequest{Count: new(count)}, api.WriteOptions{})
	}
	return jobWrite{doing: "scaling to " + counted(count, "task"), send: send}.run(ctx, cmd)
}

func jobRestartCommand() *cli.Command {
	return &cli.Command{
		Name:      "restart",
		Usage:     "Restart a job's tasks, within its disruption budget",
		ArgsUsage: "JOB",
		Description: describe("It also starts a stopped job, and runs a finished batch job again.",
			"twine job restart web", "twine job restart web -index 0 -index 2"),
		Flags:  append([]cli.Flag{indexesFlag()}, waitFlags()...),
		Action: restartJob,
	}
}

func restartJob(ctx context.Context, cmd *cli.Command) error {
	send := func(ctx context.Context, client *api.Client, id structs.JobID) (structs.JobChange, error) {
		return client.RestartJob(ctx, id, structs.RestartJobRequest{Indexes: cmd.IntSlice("index")}, api.WriteOptions{})
	}
	return jobWrite{doing: "restarting", send: send}.run(ctx, cmd)
}

func jobStopCommand() *cli.Command {
	return &cli.Command{
		Name:      "stop",
		Usage:     "Stop all of a job's tasks, and keep the job",
		ArgsUsage: "JOB",
		Description: describe(`It skips the disruption budget. "twine job run" starts the job again.`,
			"twine job stop web"),
		Flags:  waitFlags(),
		Action: jobWrite{doing: "stopping", stops: true, send: sendStop}.run,
	}
}

func sendStop(ctx context.Context, client *api.Client, id structs.JobID) (structs.JobChange, error) {
	return client.StopJob(ctx, id, api.WriteOptions{})
}

func jobDeleteCommand() *cli.Command {
	return &cli.Command{
		Name:        "delete",
		Usage:       "Stop all of a job's tasks, and remove the job",
		ArgsUsage:   "JOB",
		Description: describe("", "twine job delete web"),
		Flags:       waitFlags(),
		Action:      jobWrite{doing: "deleting", stops: true, removes: true, send: sendDelete}.run,
	}
}

func sendDelete(ctx context.Context, client *api.Client, id structs.JobID) (structs.JobChange, error) {
	return client.DeleteJob(ctx, id, api.WriteOptions{})
}

func (w jobWrite) run(ctx context.Context, cmd *cli.Command) error {
	return interruptible(onJob(w.apply))(ctx, cmd)
}

func (w jobWrite) apply(
	ctx context.Context, cmd *cli.Command, client *api.Client, out *console, id structs.JobID,
) error {
	change, err := w.send(ctx, client, id)
	if err != nil {
		return explainWrite(ctx, err)
	}

	if err := out.printJSONIfAsked(change); err != nil {
		return err
	}
	switch {
	case change.Outcome == structs.OutcomeUnchanged:
		out.say("%s: unchanged", id)
	case change.CopyOf != 0:
		out.say("%s: %s to version %d, as version %d", id, w.doing, change.CopyOf, change.Version)
	default:
		out.say("%s: %s", id, w.doing)
	}
	reportWarnings(out, change)

	options := waitOptionsOf(cmd)
	options.stop, options.removal = w.stops, w.removes
	return await(ctx, client, out, []structs.JobChange{change}, options)
}

func reportWarnings(out *console, change structs.JobChange) {
	for _, warning := range change.Warnings {
		out.warn("%s: %s", change.JobID, warning)
	}
}
