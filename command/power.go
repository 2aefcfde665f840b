package command

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

func powerCommand() *cli.Command {
	return &cli.Command{
		Name:        "power",
		Usage:       "Limit what racks, rows, MSBs and datacenters draw",
		Description: describe("", "twine power apply limits.hcl", "twine power status"),
		Commands: []*cli.Command{{
			Name:        "apply",
			Usage:       "Set the limits of a file's power domains",
			ArgsUsage:   "FILE",
			Description: describe("Domains that the file does not name keep their limits.", "twine power apply limits.hcl -dry-run"),
			Flags: append(variableFlags(),
				&cli.BoolFlag{Name: "force", Usage: "Accept a limit below the idle draw or above a wider domain's, and a path with no machine"},
				dryRunFlag(), jsonFlag()),
			Action: applyPower,
		}, {
			Name:        "status",
			Usage:       "Show the power tree with what is reserved, drawn and capped",
			Description: describe("", "twine power status -all", "twine power status -machine m7"),
			Flags: []cli.Flag{
				&cli.BoolFlag{Name: "all", Usage: "Also the MSBs, rows and racks that lead to no limit"},
				&cli.StringFlag{Name: "machine", Usage: "Show instead the model and the reading of this `MACHINE`"},
				jsonFlag(),
			},
			Action: connected(showPower),
		}, {
			Name:        "delete",
			Usage:       "Take a power domain's limit away",
			ArgsUsage:   "DOMAIN",
			Description: describe("", "twine power delete us-east/dc1/msb1/row1/rack1"),
			Flags:       []cli.Flag{jsonFlag()},
			Action:      connected(deletePower),
		}},
	}
}

func applyPower(ctx context.Context, cmd *cli.Command) error {
	out := newConsole(cmd)
	file, err := parseFile(cmd, out, cmd.Args().First(), jobspec.Options{Want: jobspec.PowerDomains})
	if err != nil {
		return err
	}

	request := structs.ApplyPowerRequest{Domains: file.PowerDomains, Force: cmd.Bool("force"), DryRun: cmd.Bool("dry-run")}

	ctx, stop := untilInterrupted(ctx)
	defer stop()
	return withClient(ctx, cmd, out, func(client *api.Client) error { return applyLimits(ctx, client, out, request) })
}

func applyLimits(ctx context.Context, client *api.Client, out *console, request structs.ApplyPowerRequest) error {
	response, err := client.ApplyPower(ctx, request, api.WriteOptions{})
	if err != nil && structs.AsError(err).Field == "force" {
		return fmt.Errorf("%w\nNothing was changed; to accept that, run \"twine power apply\" with -force", err)
	} else if err != nil {
		return explainWrite(ctx, err)
	}

	out.warnOf(response.Warnings)
	reportApplied(out, "power domain", response.Domains, nil)
	if request.DryRun {
		out.say(dryRunNote)
	}
	return out.printJSONIfAsked(response)
}

func deletePower(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	path := cmd.Args().First()
	if _, err := client.ApplyPower(ctx, structs.ApplyPowerRequest{Remove: []string{path}}, api.WriteOptions{}); err != nil {
		return explainWrite(ctx, err)
	}
	out.say("Power domain %s has no limit any more.", path)
	return out.printJSONIfAsked(map[string]string{"name": path})
}

func showPower(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	if cmd.IsSet("machine") {
		return showMachinePower(ctx, client, out, cmd.String("machine"))
	}
	tree, _, err := client.PowerDomains(ctx, structs.PowerQuery{All: cmd.Bool("all")}, api.ReadOptions{})
	if err != nil {
		return err
	}

	columns := newTable("DOMAIN", "MACHINES", "LIMIT", "OVERCOMMIT", "IDLE", "RESERVED", "DRAWN", "SOURCE", "CAPPED")
	err = printList(out, tree, columns, func(row structs.PowerStatus) []any {
		var capped string
		if row.CappedPriority != nil {
			capped = fmt.Sprintf("%s, up to priority %d", counted(row.Capped, "machine"), *row.CappedPriority)
		}
		name := strings.Repeat("· ", strings.Count(row.Path, "/")) + row.Path[strings.LastIndex(row.Path, "/")+1:]
		return []any{
			name, row.Machines, unlessZero(row.Limit), onlyIf(row.Overcommit != 0, row.Overcommit),
			row.Idle.Rounded(), row.Reserved.Rounded(), row.Drawn.Rounded(), row.Source, capped,
		}
	}, "OVERCOMMIT")

	for _, row := range tree {
		if !row.OverSince.IsZero() {
			out.warn("%s has been over its limit for %s", row.Path, age(row.OverSince, time.Now()))
		}
		if row.Problem != "" && row.Limit > 0 {
			out.warn("in %s, %s", row.Path, row.Problem)
		}
	}
	return err
}

func showMachinePower(ctx context.Context, client *api.Client, out *console, name string) error {
	power, _, err := client.MachinePower(ctx, name, api.ReadOptions{})
	if err != nil {
		return err
	}
	if out.json {
		return out.printJSON(power)
	}

	out.say("%s draws %s (%s).", name, power.Drawn.Rounded(), power.Source)
	out.say("Its model is %s when idle and %s at its peak (%s).", power.Model.Idle.Rounded(), power.Model.Peak.Rounded(), power.Model.Source)
	if power.Problem != "" {
		out.warn("%s", power.Problem)
	}
	return nil
}
