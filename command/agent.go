package command

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v3"
)

func agentCommand() *cli.Command {
	return &cli.Command{
		Name:      "agent",
		Usage:     "Run this machine as a server, an agent or both",
		ArgsUsage: "[JOB-FILE...]",
		Description: describe("Stopping an agent leaves its tasks running, and a restart takes them up again.\n"+
			"Only -dev takes job files, and it ends its tasks when it stops.",
			"twine agent -dev web.hcl",
			"twine agent -server",
			"twine agent -server -join 10.0.0.1 -token-file server.token",
			"twine agent -join 10.0.0.1 -token-file agent.token"),
		Flags: agentCommandFlags(),
		Action: func(ctx context.Context, cmd *cli.Command) error {
			options, err := readAgentOptions(cmd)
			if err != nil {
				return err
			}
			return runMember(ctx, cmd, options)
		},
	}
}

func agentCommandFlags() []cli.Flag {
	var flags []cli.Flag
	for _, flag := range new(agentOptions).flags() {
		flags = append(flags, flag.declare())
	}

	config := &cli.StringFlag{Name: "config", Usage: "Read the flags above from an HCL `FILE`; flags win over it"}
	return append(append(flags, config), variableFlags()...)
}

func (f agentFlag) declare() cli.Flag {
	switch f.form {
	case agentFlagSwitch:
		return &cli.BoolFlag{Name: f.name, Usage: f.usage}
	case agentFlagRepeated:
		return &cli.StringSliceFlag{Name: f.name, Usage: f.usage}
	default:
		return &cli.StringFlag{Name: f.name, Usage: f.usage}
	}
}

// values returns what the command line gave the flag.
func (f agentFlag) values(cmd *cli.Command) []string {
	switch {
	case !cmd.IsSet(f.name):
		return nil
	case f.form == agentFlagRepeated:
		return cmd.StringSlice(f.name)
	}
	return []string{fmt.Sprint(cmd.Value(f.name))}
}

// readAgentOptions checks all that can be checked without looking at the machine.
func readAgentOptions(cmd *cli.Command) (*agentOptions, error) {
	options := &agentOptions{configFile: cmd.String("config")}
	for _, flag := range options.flags() {
		for _, value := range flag.values(cmd) {
			if err := flag.set(value); err != nil {
				return nil, usageErrorf("-%s: %w", flag.name, err)
			}
		}
	}

	if cmd.IsSet("config") {
		if _, err := parsePath(options.configFile); err != nil {
			return nil, usageErrorf("-config: %w", err)
		}
		if err := options.readConfig(cmd.IsSet); err != nil {
			return nil, err
		}
	}

	hasVariables := cmd.IsSet("var") || cmd.IsSet("var-file")
	if hasVariables && !cmd.Args().Present() {
		return nil, usageErrorf("-var and -var-file are for a job file, and none is given")
	}
	if conflict := options.conflict(cmd.Args().Slice()); conflict != "" {
		return nil, usageErrorf("%s\n%s", conflict, seeHelp(cmd))
	}
	return options, nil
}
