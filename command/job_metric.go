package command

import (
	"context"
	"strconv"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func jobMetricCommand() *cli.Command {
	return &cli.Command{
		Name:      "metric",
		Usage:     "Post the value of a metric that a job is scaled by",
		ArgsUsage: "JOB METRIC VALUE",
		Description: describe("The value is for the whole job, and counts for the metric's max_age.",
			"twine job metric mailer backlog 1200"),
		Flags:  []cli.Flag{jsonFlag()},
		Action: postMetric,
	}
}

func postMetric(ctx context.Context, cmd *cli.Command) error {
	name, text := cmd.Args().Get(1), cmd.Args().Get(2)
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !structs.CredibleMetric(value) {
		return usageErrorf("VALUE must be a number from 0 to %v, not %.64q", structs.MaxMetricValue, text)
	}

	return onJob(func(ctx context.Context, _ *cli.Command, client *api.Client, out *console, id structs.JobID) error {
		if err := client.PostMetric(ctx, id, name, structs.PostMetricRequest{Value: new(value)}, api.WriteOptions{}); err != nil {
			return err
		}
		return out.printJSONIfAsked(map[string]any{"name": name, "value": value})
	})(ctx, cmd)
}
