// Package command is the twine command line, one file per noun.
//
// It is the only package that wires a server to an agent. Every other command
// reaches the cluster through the public client in package api, and knows
// nothing that a user's own program could not.
package command

import (
	"context"
	"io"
	"slices"

	"github.com/urfave/cli/v3"
)

// Run runs a command line, whose first word is the program's name, and returns the exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := rootCommand()
	root.Reader, root.Writer, root.ErrWriter = stdin, stdout, stderr
	addCompletion(root, args)
	return report(stderr, root.Run(ctx, args))
}

func rootCommand() *cli.Command {
	members := []*cli.Command{agentCommand(), supervisorCommand()}
	clients := []*cli.Command{
		jobCommand(),
		serviceCommand(),
		secretCommand(),
		volumeCommand(),
		schedulerCommand(),
		queueCommand(),
		powerCommand(),
		entitlementCommand(),
		machineCommand(),
		maintenanceCommand(),
		profileCommand(),
		serverCommand(),
		shardCommand(),
		operatorCommand(),
		simCommand(),
		eventsCommand(),
		tokenCommand(),
		oidcCommand(),
		auditCommand(),
		loginCommand(),
		uiCommand(),
		versionCommand(),
	}
	for _, client := range clients {
		walk(client, func(cmd *cli.Command) {
			if len(cmd.Commands) == 0 && cmd.ArgValidator == nil {
				cmd.ArgValidator = checkArguments
			}
		})
	}

	root := &cli.Command{
		Name:        "twine",
		Usage:       "Run jobs on a fleet of Linux machines",
		Description: describe("", "twine agent -dev", "twine job run web.hcl", "twine job status web"),
		Commands:    slices.Concat(members, clients),
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "version", Usage: "Print the version", Local: true}},
		Action: func(ctx context.Context, cmd *cli.Command) error {
			if cmd.Bool("version") {
				return printVersion(ctx, cmd)
			}
			return chooseCommand(ctx, cmd)
		},
		// The library would exit the process.
		ExitErrHandler: func(context.Context, *cli.Command, error) {},
	}
	addAbsent(root, root.Name)
	walk(root, applyConventions)
	return root
}

func walk(cmd *cli.Command, visit func(*cli.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands {
		walk(child, visit)
	}
}

// applyConventions sets on every command what the library does not hand down.
func applyConventions(cmd *cli.Command) {
	// A value may hold a comma, and a job may be named "h" or "help".
	cmd.DisableSliceFlagSeparator = true
	cmd.HideHelpCommand = true

	cmd.OnUsageError = explainFlagError
	cmd.CommandNotFound = func(_ context.Context, cmd *cli.Command, _ string) { printHelp(cmd.Root().Writer, cmd) }
	if cmd.Action == nil {
		cmd.Action = chooseCommand
	}
}
