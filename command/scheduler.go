package command

import (
	"context"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func schedulerCommand() *cli.Command {
	return &cli.Command{
		Name:        "scheduler",
		Usage:       "List the programs that place their own jobs' tasks",
		Description: describe("", "twine scheduler list"),
		Commands: []*cli.Command{{
			Name:        "list",
			Usage:       "List the application schedulers that have registered, or that a job names",
			Description: describe("", "twine scheduler list", "twine scheduler list -entitlement search -json"),
			Flags:       []cli.Flag{filterFlag("entitlement"), jsonFlag()},
			Action:      connected(listSchedulers),
		}},
	}
}

func listSchedulers(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	schedulers, err := client.AllSchedulers(ctx, cmd.String("entitlement"))
	if err != nil {
		return err
	}

	now := time.Now()
	columns := newTable("NAME", "ENTITLEMENT", "STATE", "FOR", "INSTANCE", "JOBS", "WAITING", "PLACED", "RESERVED", "CONFLICTS")
	return printList(out, schedulers, columns, func(s structs.SchedulerStatus) []any {
		state := "away"
		if s.Active {
			state = "active"
		}
		return []any{s.Name, s.Entitlement, state, age(s.Since, now), s.Instance, s.Jobs, s.Waiting, s.Placed, s.Reserved, s.Conflicts}
	})
}
