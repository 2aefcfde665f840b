package command

import (
	"context"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func jobListCommand() *cli.Command {
	return &cli.Command{
		Name:        "list",
		Usage:       "List the jobs of every entitlement",
		Description: describe("", "twine job list", "twine job list -entitlement default -json"),
		Flags:       []cli.Flag{filterFlag("entitlement"), jsonFlag()},
		Action:      connected(listJobs),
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
