package command

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/agent/supervisor"
)

// supervisorCommand is hidden, since only an agent has a reason to run it.
func supervisorCommand() *cli.Command {
	return &cli.Command{
		Name:      "supervisor",
		Usage:     "Keep a machine's tasks running; its agent starts this by itself",
		ArgsUsage: "DIR",
		Hidden:    true,
		Action: func(_ context.Context, command *cli.Command) error {
			if command.NArg() != 1 {
				return usageErrorf("twine supervisor takes one directory; to run tasks on this machine, use twine agent")
			}
			return supervisor.Main(command.Args().First())
		},
	}
}
