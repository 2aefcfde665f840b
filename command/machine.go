package command

import (
	"github.com/urfave/cli/v3"
)

func machineCommand() *cli.Command {
	return &cli.Command{
		Name:        "machine",
		Usage:       "List, drain and remove machines",
		Description: describe(`"twine agent" adds one.`, "twine machine list"),
		Commands: append([]*cli.Command{
			{
				Name:  "list",
				Usage: "List the machines",
				Description: describe(
					"CPU, MEMORY and GPU are what tasks reserve, of what is offered. TOPOLOGY leaves out the\n"+
						"levels that no machine sets. A LOAN may be recalled, and NEXT is who it is being recalled for.",
					"twine machine list"),
				Flags: []cli.Flag{
					filterFlag("entitlement"),
					&cli.BoolFlag{Name: "all", Usage: "Go on past the first 10,000"},
					jsonFlag(),
				},
				Action: connected(listMachines),
			},
			{
				Name:        "status",
				Usage:       "Show a machine's facts and tasks",
				ArgsUsage:   "MACHINE",
				Description: describe("", "twine machine status host7"),
				Flags:       []cli.Flag{jsonFlag()},
				Action:      connected(showMachine),
			},
			{
				Name:  "types",
				Usage: "List the machine types that are described or reported",
				Description: describe(
					"RRU is the speed of one such machine. A machine_type block sets it, with \"twine entitlement\n"+
						"apply\"; a type that has none counts as 1.", "twine machine types"),
				Flags:  []cli.Flag{jsonFlag()},
				Action: connected(listMachineTypes),
			},
		}, drainCommands()...),
	}
}
