package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// topPause is the rest between two measurements.
const topPause = time.Second

var topOrders = map[string]func(structs.Usage) int64{
	"index":   func(structs.Usage) int64 { return 0 },
	"cpu":     func(used structs.Usage) int64 { return int64(used.CPU) },
	"network": func(used structs.Usage) int64 { return int64(used.Network.Total()) },
	"disk":    func(used structs.Usage) int64 { return int64(used.Disk.Total()) },
	"memory":  func(used structs.Usage) int64 { return int64(used.Memory) },
}

func jobTopCommand() *cli.Command {
	return &cli.Command{
		Name:      "top",
		Usage:     "Show what each of a job's tasks uses now",
		ArgsUsage: "JOB",
		Description: describe(
			"On a terminal it goes on until Ctrl-C; otherwise it measures once. CPU is in cores, over one\n"+
				"second. Each percentage is of what the task asked for.",
			"twine job top web", "twine job top web -sort memory -follow=false", "twine job top web -json"),
		Flags: []cli.Flag{
			indexesFlag(),
			&parsedFlag[string]{
				Name: "sort", Value: "index", Usage: "Order by this `COLUMN`: index, cpu, memory, network or disk",
				Config: oneOf("index", "cpu", "memory", "network", "disk"),
			},
			followFlag("Go on measuring, or with -follow=false do so once"),
			jsonFlag(),
		},
		Action: interruptible(onJob(showTop)),
	}
}

func showTop(ctx context.Context, cmd *cli.Command, client *api.Client, out *console, id structs.JobID) error {
	_, _, terminal := terminalSize(out.out)
	follow := cmd.Bool("follow") || !cmd.IsSet("follow") && terminal && !out.json

	for first := true; ; first = false {
		usage, err := client.JobUsage(ctx, id, structs.UsageQuery{Indexes: cmd.IntSlice("index")})
		sortUsage(usage.Tasks, topOrders[cmd.String("sort")])

		switch {
		case follow && ctx.Err() != nil:
			return nil //nolint:nilerr // Ctrl-C is how following ends.
		case !first && structs.CodeOf(err) == structs.CodeUnavailable:
			out.warn("%v", err)
		case err != nil:
			return err
		case !follow:
			return printUsageOnce(out, id, usage)
		default:
			if err := printUsageAgain(out, id, usage); err != nil {
				return err
			}
		}

		pauseFor(ctx, topPause)
	}
}

func sortUsage(tasks []structs.TaskUsage, amount func(structs.Usage) int64) {
	of := func(task structs.TaskUsage) int64 { return amount(*cmp.Or(task.Used, &structs.Usage{})) }
	slices.SortFunc(tasks, func(a, b structs.TaskUsage) int { return cmp.Or(cmp.Compare(of(b), of(a)), a.Index-b.Index) })
}

func printUsageOnce(out *console, id structs.JobID, usage structs.JobUsage) (err error) {
	if out.json {
		err = out.printJSON(usage)
	} else {
		err = printUsage(out, id, usage)
	}

	missing := slices.DeleteFunc(usage.Tasks, func(task structs.TaskUsage) bool { return task.Used != nil })
	if err == nil && len(missing) > 0 {
		return fmt.Errorf("%s could not be measured", counted(len(missing), "task"))
	}
	return err
}

// printUsageAgain redraws a terminal, and adds to anything else.
func printUsageAgain(out *console, id structs.JobID, usage structs.JobUsage) error {
	if out.json {
		line, err := encodeJSON(usage, "")
		if err == nil {
			_, err = fmt.Fprintln(out.out, line)
		}
		return err
	}

	var text strings.Builder
	if err := printUsage(&console{out: &text}, id, usage); err != nil {
		return err
	}
	if width, height, terminal := terminalSize(out.out); terminal {
		out.redraw(strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n"), width, height)
		return nil
	}
	_, err := fmt.Fprintln(out.out, text.String())
	return err
}

func printUsage(out *console, id structs.JobID, usage structs.JobUsage) error {
	if len(usage.Tasks) == 0 {
		out.say("%s: no task is running", id)
		return nil
	}

	var total structs.Usage
	columns := newTable(
		"TASK", "MACHINE", "CPU", "CPU%", "POWER-CAP", "MEMORY", "MEMORY%", "PROCESSES", "NETWORK/S", "DISK/S", "STALLED", "PROBLEM")
	for _, task := range usage.Tasks {
		used, asked := task.Used, task.Resources
		if used == nil {
			columns.add(task.Index, task.Machine, "", "", "", "", "", "", "", "", "", task.Problem)
			continue
		}
		total.CPU, total.Memory = total.CPU+used.CPU, total.Memory+used.Memory
		columns.add(task.Index, task.Machine,
			used.CPU, percentOf(used.CPU, asked.CPU), onlyIf(used.PowerCap > 0, used.PowerCap),
			used.Memory, percentOf(used.Memory, asked.Memory), used.Processes,
			onlyIf(used.Network != nil, used.Network.Total()), onlyIf(used.Disk != nil, used.Disk.Total()), describeStalls(used.Stalls), "")
	}
	columns.dropIfEmpty("POWER-CAP", "NETWORK/S", "DISK/S", "STALLED", "PROBLEM")

	out.say("%s at %s: %s, %s cores, %s", id, usage.Time.Local().Format(time.TimeOnly),
		counted(len(usage.Tasks), "task"), total.CPU, total.Memory)
	return out.printTable(columns)
}
