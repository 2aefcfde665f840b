package command

import (
	"context"
	"fmt"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/command/sim/pack"
	"github.com/twine/twine/command/sim/shapes"
	"github.com/twine/twine/structs"
)

func simShapesCommand() *cli.Command {
	return &cli.Command{
		Name:  "shapes",
		Usage: "Compare shapes of machine for a workload under a rack's power limit, with no cluster",
		Description: describe("It packs the tasks onto machines of each shape, with the server's own allocator.\n"+
			"The shapes have the columns name,cpu,memory,power_idle,power_peak, and the tasks name,cpu,memory.\n"+
			"Both may also have gpu and gpu_model.",
			"twine sim shapes -shapes shapes.csv -tasks tasks.csv -rack-power 11kW"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "shapes", Usage: "Read the shapes from this CSV `FILE`", Required: true},
			&cli.StringFlag{Name: "tasks", Usage: "Read the tasks from this CSV `FILE`", Required: true},
			&parsedFlag[structs.Watts]{
				Name: "rack-power", Usage: "Limit a rack to these `WATTS`, such as 11kW", Required: true, Config: structs.ParseWatts,
			},
			policyFlag(),
			jsonFlag(),
		},
		Action: compareShapes,
	}
}

func compareShapes(_ context.Context, cmd *cli.Command) error {
	policy, err := pack.ParsePolicy(cmd.String("policy"))
	if err != nil {
		return usageErrorf("%w", err)
	}

	out := newConsole(cmd)
	offered, err := readPackInput(out, cmd.String("shapes"), pack.ReadShapes)
	if err != nil {
		return err
	}
	tasks, err := readPackInput(out, cmd.String("tasks"), pack.ReadTasks)
	if err != nil {
		return err
	}
	if len(tasks) == 0 {
		return fmt.Errorf("%s has no task below its header", cmd.String("tasks"))
	}

	comparison, err := shapes.Compare(offered, tasks, flagValue[structs.Watts](cmd, "rack-power"), policy)
	if err != nil {
		return err
	}
	for _, shape := range comparison.Shapes {
		if unfit := shape.Unfit; unfit.Tasks > 0 {
			out.warn("the figures of %q leave out %s that no such machine can hold, starting with %q",
				shape.Name, counted(unfit.Tasks, "task"), unfit.First)
		}
	}

	if out.json {
		return out.printJSON(comparison)
	}
	return out.printTable(shapesTable(comparison.Shapes))
}

// shapesTable has a column for each shape, since there are more figures than a line has room for.
func shapesTable(results []shapes.Result) *table {
	t := &table{}
	add := func(name string, cell func(shapes.Result) any) {
		cells := []any{name}
		for _, result := range results {
			cells = append(cells, cell(result))
		}
		t.add(cells...)
	}
	percent := func(amount float64) string { return fmt.Sprintf("%.2f%%", amount) }
	stranded := func(s shapes.Stranded, unit float64, suffix string) string {
		return fmt.Sprintf("%.1f%s (%s)", s.Amount/unit, suffix, percent(s.Percent))
	}

	add("Shape", func(r shapes.Result) any { return r.Name })
	add("Machines to a rack", func(r shapes.Result) any { return r.PerRack })
	add("Machines needed", func(r shapes.Result) any { return r.Machines })
	add("Racks needed", func(r shapes.Result) any {
		return fmt.Sprintf("%d (%.2f)", r.Racks, float64(r.Machines)/float64(r.PerRack))
	})

	add("CPU stranded", func(r shapes.Result) any { return stranded(r.CPU, 1, "") })
	add("Memory stranded", func(r shapes.Result) any { return stranded(r.Memory, float64(structs.GiB), "GiB") })
	if slices.ContainsFunc(results, func(r shapes.Result) bool { return r.GPU.Capacity > 0 }) {
		add("GPU stranded", func(r shapes.Result) any { return onlyIf(r.GPU.Capacity > 0, stranded(r.GPU, 1, "")) })
	}

	add("Power at peak", func(r shapes.Result) any { return r.Peak.Rounded() })
	add("Power reserved", func(r shapes.Result) any { return r.Reserved.Rounded() })
	add("Power by the model", func(r shapes.Result) any { return r.Modelled.Rounded() })

	add("One machine, of a rack", func(r shapes.Result) any { return percent(r.Loss.RackPercent) })
	add("One machine, of the work's CPU", func(r shapes.Result) any { return percent(r.Loss.CPUPercent) })
	add("One machine, of the tasks", func(r shapes.Result) any { return percent(r.Loss.TasksPercent) })
	add("Tasks that fit on none", func(r shapes.Result) any { return r.Unfit.Tasks })
	return t
}
