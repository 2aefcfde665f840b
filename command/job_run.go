package command

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

func variableFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{
			Name: "var", Usage: "Set a variable, as `NAME=VALUE`; may be repeated", Validator: checkAssignments,
		},
		&cli.StringSliceFlag{Name: "var-file", Usage: "Set variables from this `FILE`; may be repeated"},
	}
}

func checkAssignments(pairs []string) error {
	if slices.ContainsFunc(pairs, func(pair string) bool { return !strings.Contains(pair, "=") }) {
		return errors.New("it must be NAME=VALUE")
	}
	return nil
}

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
		Before: checkWaitFlags,
		Action: runJobFile,
	}
}

func jobValidateCommand() *cli.Command {
	return &cli.Command{
		Name:      "validate",
		Usage:     "Check a job file, with no server",
		ArgsUsage: "FILE",
		Description: describe(
			"A variable with no value is taken as unknown, with a warning. With -json, the output is\n"+
				"the request that \"twine job run\" would send.",
			"twine job validate web.hcl"),
		Flags:  append(variableFlags(), jsonFlag()),
		Action: validateJobFile,
	}
}

func parseJobFile(cmd *cli.Command, out *console, allowUnset bool) (jobspec.Result, error) {
	entitlement, err := defaultEntitlement()
	if err != nil {
		return jobspec.Result{}, err
	}

	result, err := jobspec.Parse(cmd.Args().First(), jobspec.Options{
		Vars:        cmd.StringSlice("var"),
		VarFiles:    cmd.StringSlice("var-file"),
		Entitlement: entitlement,
		AllowUnset:  allowUnset,
		Stdin:       cmd.Root().Reader,
	})
	for _, warning := range result.Warnings {
		out.warn("%s", warning)
	}
	return result, err
}

func validateJobFile(_ context.Context, cmd *cli.Command) error {
	out := newConsole(cmd)
	parsed, err := parseJobFile(cmd, out, true)
	if err != nil {
		return err
	}

	switch {
	case out.json && parsed.Incomplete:
		out.warn("the jobs are left out of the output, because a variable has no value")
		return out.printJSON(structs.SubmitRequest{Jobs: []structs.Job{}})
	case out.json:
		return out.printJSON(structs.SubmitRequest{Jobs: parsed.Jobs})
	}
	out.say("%s is valid: %s.", cmd.Args().First(), counted(len(parsed.Jobs), "job"))
	return nil
}

func runJobFile(ctx context.Context, cmd *cli.Command) error {
	out := newConsole(cmd)
	parsed, err := parseJobFile(cmd, out, false)
	if err != nil {
		return err
	}

	ctx, stop := untilInterrupted(ctx)
	defer stop()
	return withClient(out, func(client *api.Client) error {
		return runJobs(ctx, client, out, parsed.Jobs, waitOptionsOf(cmd))
	})
}

// runJobs submits jobs together, and shows their progress until they are in
// place or ctx ends. Get out from newConsole.
func runJobs(ctx context.Context, client *api.Client, out *console, jobs []structs.Job, options waitOptions) error {
	changes, err := client.SubmitJobs(ctx, jobs, api.WriteOptions{})
	if err != nil {
		return explainWrite(ctx, err)
	}

	if out.json {
		if err := out.printJSON(changes); err != nil {
			return err
		}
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
