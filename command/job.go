package command

import (
	"context"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func jobCommand() *cli.Command {
	return &cli.Command{
		Name:  "job",
		Usage: "Run, inspect and change jobs",
		Description: describe(`A JOB is ENTITLEMENT/NAME. A bare NAME is in $TWINE_ENTITLEMENT, else in "default".`,
			"twine job run web.hcl", "twine job status web"),
		Commands: []*cli.Command{
			jobRunCommand(),
			jobPlanCommand(),
			jobValidateCommand(),
			jobImportCommand(),
			jobListCommand(),
			jobStatusCommand(),
			jobExplainCommand(),
			jobLogsCommand(),
			jobTopCommand(),
			jobUsageCommand(),
			jobAutoscaleCommand(),
			jobMetricCommand(),
			jobExecCommand(),
			jobForwardCommand(),
			jobScaleCommand(),
			jobRestartCommand(),
			jobLaunchCommand(),
			jobSuspendCommand(),
			jobResumeCommand(),
			jobHistoryCommand(),
			jobPromoteCommand(),
			jobRevertCommand(),
			jobMoveCommand(),
			jobForceCommand(),
			jobStopCommand(),
			jobDeleteCommand(),
		},
	}
}

// onJob makes the action of a command whose first argument is a job.
func onJob(do func(context.Context, *cli.Command, *api.Client, *console, structs.JobID) error) cli.ActionFunc {
	return func(ctx context.Context, cmd *cli.Command) error {
		id, err := parseJobID(cmd.Args().First())
		if err != nil {
			return err
		}

		out := newConsole(cmd)
		return withClient(out, func(client *api.Client) error { return do(ctx, cmd, client, out, id) })
	}
}

func jobListCommand() *cli.Command {
	return &cli.Command{
		Name:        "list",
		Usage:       "List the jobs of every entitlement",
		Description: describe("", "twine job list", "twine job list -entitlement default -json"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "entitlement", Usage: "Only the jobs of the entitlement with this `NAME`"},
			jsonFlag(),
		},
		Action: connected(listJobs),
	}
}

func listJobs(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	jobs, err := client.AllJobs(ctx, cmd.String("entitlement"))
	if err != nil {
		return err
	}

	now := time.Now()
	columns := newTable(
		"NAME", "ENTITLEMENT", "TYPE", "STATE", "VERSION",
		"COUNT", "RUNNING", "HEALTHY", "ROLLOUT", "AGE", "SCOPE", "MOVING",
	)
	return printList(out, jobs, columns, func(j structs.JobSummary) []any {
		return []any{
			j.Name, j.Entitlement, j.Type, j.State, j.Version,
			j.Count, j.Running, j.Healthy, rolloutWord(j.Rollout), age(j.CreatedAt, now), j.Scope, moveOf(j),
		}
	}, "SCOPE", "MOVING")
}

// moveOf returns "FROM->TO" for either half of a job that is moving.
func moveOf(job structs.JobSummary) string {
	if job.Move == nil {
		return ""
	}
	return job.Move.From + "->" + job.Move.To
}

func rolloutWord(rollout structs.Rollout) string {
	if rollout.AwaitsPromotion {
		return "paused"
	}
	return string(rollout.State)
}
