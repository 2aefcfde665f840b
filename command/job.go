package command

import (
	"context"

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
	return connected(func(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
		id, err := parseJobID(cmd.Args().First())
		if err != nil {
			return err
		}
		return do(ctx, cmd, client, out, id)
	})
}
