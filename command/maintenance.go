package command

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func maintenanceCommand() *cli.Command {
	return &cli.Command{
		Name:  "maintenance",
		Usage: "Plan windows in which machines lose their network or power",
		Description: describe("Jobs' controllers get notice, and the machines return by themselves afterwards.",
			"twine maintenance list"),
		Commands: []*cli.Command{
			scheduleCommand(),
			{
				Name:        "list",
				Usage:       "List the windows",
				Description: describe(`"twine machine status" shows what each task does about one.`, "twine maintenance list -all"),
				Flags:       []cli.Flag{&cli.BoolFlag{Name: "all", Usage: "Also the last 100 that are over"}, jsonFlag()},
				Action:      connected(listWindows),
			},
			{
				Name:        "cancel",
				Usage:       "Call off a window, or end now one that has started",
				ArgsUsage:   "WINDOW",
				Description: describe("Tasks that have stopped start again. Those that have moved do not move back.", "twine maintenance cancel mw-3"),
				Flags:       []cli.Flag{jsonFlag()},
				Action:      cancelWindow,
			},
		},
	}
}

func listWindows(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	windows, _, err := client.Maintenance(ctx, api.ReadOptions{})
	if err != nil {
		return err
	}
	if !cmd.Bool("all") {
		windows = slices.DeleteFunc(windows, func(window structs.Window) bool { return window.State.Over() })
	}
	slices.SortStableFunc(windows, func(a, b structs.Window) int { return a.Start.Compare(b.Start) })

	columns := newTable("ID", "STATE", "START", "DURATION", "LOSES", "MACHINES", "SELECTED", "REASON")
	return printList(out, windows, columns, func(w structs.Window) []any {
		return []any{w.ID, w.State, timestamp(w.Start), w.Duration, w.Loses, w.Machines, describeSelector(w.Selector), w.Reason}
	}, "REASON")
}

func describeSelector(selector structs.MachineSelector) string {
	var parts []string
	if len(selector.Names) > 0 {
		parts = append(parts, firstOf(selector.Names, fewMachines, ","))
	}
	if selector.Topology != "" {
		parts = append(parts, selector.Topology)
	}
	for _, name := range slices.Sorted(maps.Keys(selector.Labels)) {
		parts = append(parts, name+"="+selector.Labels[name])
	}
	return strings.Join(parts, ",")
}

func cancelWindow(ctx context.Context, cmd *cli.Command) error {
	id, out := cmd.Args().First(), newConsole(cmd)
	if _, err := structs.ParseWindowID(id); err != nil {
		return usageErrorf("%w", err)
	}

	return withClient(ctx, cmd, out, func(client *api.Client) error {
		window, err := client.CancelMaintenance(ctx, id, api.WriteOptions{})
		switch {
		case err != nil:
			return err
		case out.json:
			return out.printJSON(window)
		case window.State == structs.WindowCancelled:
			out.say("Cancelled %s.", id)
		default:
			out.say("Ended %s. Tasks wait up to %s for machines that are still down.", id, window.Grace)
		}
		return nil
	})
}

// describeOutage returns a text such as "mw-3 takes the power in 9m, for 30m".
func describeOutage(outage structs.Outage, now time.Time) string {
	switch outage.State {
	case structs.WindowActive:
		return fmt.Sprintf("%s takes the %s for another %s", outage.ID, outage.Loses, age(now, outage.End()))
	case structs.WindowReturning:
		return fmt.Sprintf("%s ended %s ago", outage.ID, age(outage.End(), now))
	default:
		return fmt.Sprintf("%s takes the %s in %s, for %s", outage.ID, outage.Loses, age(now, outage.Start), outage.Duration)
	}
}

// explainMaintenance says what a task does about its machine's next window.
func explainMaintenance(next *structs.TaskMaintenance, now time.Time) string {
	who := "by default"
	if next.Chosen {
		who = "by its controller"
	}
	return fmt.Sprintf("maintenance %s; action: %s, %s", describeOutage(next.Outage, now), next.Action, who)
}
