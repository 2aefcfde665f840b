package command

import "github.com/urfave/cli/v3"

func simCommand() *cli.Command {
	return &cli.Command{
		Name:        "sim",
		Usage:       "Try things on simulated machines",
		Description: describe("", "twine sim pack -machines machines.csv -tasks tasks.csv -out placed.csv"),
		Commands:    []*cli.Command{simPackCommand()},
	}
}
