package command

import (
	"context"
	"fmt"
	"runtime"

	"github.com/hashicorp/go-hclog"
	"github.com/urfave/cli/v3"

	"github.com/twine/twine/command/sim/fleet"
	"github.com/twine/twine/structs"
)

const maxFleetDomains = 1000

func simFleetCommand() *cli.Command {
	return &cli.Command{
		Name:  "fleet",
		Usage: "Join simulated machines to a cluster, until stopped",
		Description: describe(
			"The servers need -allow-simulated. Any job may be placed on these machines, and its tasks\n"+
				"then report running with no process, so use a cluster that is only for trying things.\n"+
				"Regions are named region1, region2 and so on; in each are dc1, dc2..., and in each of those msb1, msb2...",
			"twine sim fleet -join 10.0.0.1 -token-file agent.token -machines 5000 -cpu 32 -memory 64GiB"),
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "join", Usage: "The name or address of a server, a `HOST`; may be repeated", Required: true},
			&cli.StringFlag{Name: "token-file", Usage: "Read the agents' join token from `FILE`", Required: true},
			countFlag("machines", "Simulate `N` machines", 100, fleet.MaxMachines),
			&cli.StringFlag{Name: "cpu", Usage: "Each offers so many `CORES`", Value: "32"},
			&cli.StringFlag{Name: "memory", Usage: "Each offers this `SIZE` of memory", Value: "64GiB"},
			&cli.StringSliceFlag{Name: "gpu", Usage: "Each offers GPUs, as `MODEL=COUNT`; may be repeated"},
			&cli.StringSliceFlag{Name: "resource", Usage: "Each offers a custom resource, `NAME=AMOUNT`; may be repeated"},
			&cli.StringFlag{Name: "type", Usage: "Their `TYPE` of machine, such as gen5"},
			&cli.StringSliceFlag{Name: "label", Usage: "Label each with `KEY=VALUE`; may be repeated"},
			&cli.StringFlag{Name: "prefix", Usage: "Start their names with `TEXT`", Value: "sim"},
			countFlag("streams", "Spread them over `N` connections, each with its own identity", 1, fleet.MaxStreams),
			&cli.StringFlag{Name: "topology", Usage: "Put them all in one `PLACE`, such as msb=m7; other levels are spread"},
			countFlag("regions", "Spread them over `N` regions", 1, maxFleetDomains),
			countFlag("datacenters", "Give each region `N` datacenters", 1, maxFleetDomains),
			countFlag("msbs", "Give each datacenter `N` MSBs", 5, maxFleetDomains),
		},
		Action: runFleet,
	}
}

func runFleet(ctx context.Context, cmd *cli.Command) error {
	options, err := fleetOptions(cmd)
	if err != nil {
		return usageErrorf("%w\n%s", err, seeHelp(cmd))
	}

	shape := fleet.Shape{
		Prefix:      cmd.String("prefix"),
		Machines:    cmd.Int("machines"),
		Regions:     cmd.Int("regions"),
		Datacenters: cmd.Int("datacenters"),
		MSBs:        cmd.Int("msbs"),
		Facts:       simulatedFacts(options),
	}
	if err := structs.ValidateMemberName("machine", shape.Machine(0).Name); err != nil {
		return usageErrorf("-prefix: %w", err)
	}

	ctx, stop := untilInterrupted(ctx)
	defer stop()

	out := newConsole(cmd)
	err = fleet.Run(ctx, fleet.Config{
		Shape:   shape,
		Streams: cmd.Int("streams"),
		Join:    options.join,
		Token:   options.readToken,
		Joined: func(server string) {
			out.say("Simulating %s, through server %s.", counted(shape.Machines, "machine"), server)
		},
		Logger: hclog.New(&hclog.LoggerOptions{Output: out.err}),
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func simulatedFacts(options *agentOptions) structs.Facts {
	return structs.Facts{
		Capacity: structs.Resources{
			CPU: options.cpu, Memory: options.memory, GPU: structs.GPU(len(options.gpus)) * structs.WholeGPU, Custom: options.custom,
		},
		Topology: options.topology,
		GPUs:     options.gpus,
		Type:     options.machineType,
		Labels:   options.labels,
		Arch:     runtime.GOARCH,
		Root:     true,
		Version:  version,
	}
}

// fleetOptions reads the flags that mean the same as an agent's.
func fleetOptions(cmd *cli.Command) (*agentOptions, error) {
	options := &agentOptions{tokenFile: cmd.String("token-file")}
	for _, flag := range options.flags() {
		var values []string
		switch flag.name {
		case "join", "label", "gpu", "resource":
			values = cmd.StringSlice(flag.name)
		case "cpu", "memory":
			values = []string{cmd.String(flag.name)}
		case "type", "topology":
			if cmd.IsSet(flag.name) {
				values = []string{cmd.String(flag.name)}
			}
		}

		for _, value := range values {
			if err := flag.set(value); err != nil {
				return nil, fmt.Errorf("-%s: %w", flag.name, err)
			}
		}
	}
	return options, nil
}
