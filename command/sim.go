package command

import "github.com/urfave/cli/v3"

func simCommand() *cli.Command {
	return &cli.Command{
		Name:  "sim",
		Usage: "Try things on simulated machines",
		Description: describe("",
			"twine sim pack -machines machines.csv -tasks tasks.csv -out placed.csv",
			"twine sim shapes -shapes shapes.csv -tasks tasks.csv -rack-power 11kW",
			"twine sim fleet -join 10.0.0.1 -token-file agent.token -machines 5000"),
		Commands: []*cli.Command{simPackCommand(), simShapesCommand(), simFleetCommand()},
	}
}

func policyFlag() cli.Flag {
	return &cli.StringFlag{Name: "policy", Usage: "Place by this `POLICY`: default, pack, spread or a cost expression"}
}
