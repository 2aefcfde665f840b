package command

import (
	"context"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

func jobRunCommand() *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "Create or update the jobs of a file",
		ArgsUsage: "FILE",
		Description: describe(
			"The file's jobs are submitted together. A FILE of - is standard input. The command waits\n"+
				"until every task is healthy or, for batch, has finished. Ctrl-C ends only the waiting.",
			"twine job run web.hcl",
			"twine job run api.hcl -var tag=1.5 -var-file prod.hcl"),
		Flags:  slices.Concat(variableFlags(), waitFlags()),
		Action: runJobFile,
	}
}

func runJobFile(ctx context.Context, cmd *cli.Command) error {
	out := newConsole(cmd)
	parsed, err := parseFile(cmd, out, cmd.Args().First(), jobspec.Options{Want: jobspec.Jobs})
	if err != nil {
		return err
	}

	ctx, stop := untilInterrupted(ctx)
	defer stop()
	return withClient(ctx, cmd, out, func(client *api.Client) error {
		return runJobs(ctx, client, out, parsed.Jobs, waitOptionsOf(cmd))
	})
}

// runJobs submits jobs together, and shows their progress until they are in
// place or ctx ends. Get out from newConsole.
func runJobs(ctx context.Context, client *api.Client, out *console, jobs []structs.Job, options waitOptions) error {
	submitted, err := client.SubmitJobs(ctx, structs.SubmitJobsRequest{Jobs: jobs}, api.WriteOptions{})
	changes := submitted.Jobs
	if err != nil {
		return explainWrite(ctx, err)
	}

	if err := out.printJSONIfAsked(changes); err != nil {
		return err
	}
	reportSubmitted(out, changes)
	mentionFinished(ctx, client, out, jobs, changes)

	return await(ctx, client, out, changes, options)
}

func reportSubmitted(out *console, changes []structs.JobChange) {
	outcomes := map[structs.Outcome]int{}
	for _, change := range changes {
		outcomes[change.Outcome]++
		if len(changes) <= fewJobs {
			out.say("%s: %s, version %d", change.JobID, change.Outcome, change.Version)
		}
		reportWarnings(out, change)
	}

	if len(changes) > fewJobs {
		out.say("%d jobs: %d created, %d updated, %d unchanged", len(changes),
			outcomes[structs.OutcomeCreated], outcomes[structs.OutcomeUpdated], outcomes[structs.OutcomeUnchanged])
	}
}

// mentionFinished keeps the result of an old batch run from passing for a new one.
func mentionFinished(
	ctx context.Context, client *api.Client, out *console, jobs []structs.Job, changes []structs.JobChange,
) {
	var unchanged []structs.JobID
	for i, change := range changes {
		if change.Outcome == structs.OutcomeUnchanged && jobs[i].Type == structs.JobBatch {
			unchanged = append(unchanged, change.JobID)
		}
	}
	if len(unchanged) > fewJobs {
		out.say(`Unchanged batch jobs that have finished do not run again; "twine job restart JOB" does that.`)
		return
	}

	for _, id := range unchanged {
		// If this read fails then so will the wait's, which reports it.
		status, _, err := client.JobStatus(ctx, id, api.ReadOptions{Limit: 1})
		if err == nil && (status.State == structs.JobSucceeded || status.State == structs.JobFailed) {
			out.say(`%s: it has already %s; "twine job restart %s" runs it again`, id, status.State, id)
		}
	}
}
