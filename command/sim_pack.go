package command

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"strconv"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/command/sim/pack"
	"github.com/twine/twine/structs"
)

func simPackCommand() *cli.Command {
	return &cli.Command{
		Name:  "pack",
		Usage: "Find out whether tasks fit on machines, with no cluster",
		Description: describe("It places the tasks one at a time in file order, with the server's own allocator.\n"+
			"Both inputs have the columns name,cpu,memory,gpu,gpu_model, and the output has task,machine,gpus.",
			"twine sim pack -machines machines.csv -tasks tasks.csv -out placed.csv"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "machines", Usage: "Read the machines from this CSV `FILE`", Required: true},
			&cli.StringFlag{Name: "tasks", Usage: "Read the tasks from this CSV `FILE`", Required: true},
			&cli.StringFlag{Name: "out", Usage: "Also write where each task went to this CSV `FILE`"},
			policyFlag(),
			jsonFlag(),
		},
		Action: packFiles,
	}
}

func packFiles(_ context.Context, cmd *cli.Command) error {
	if err := checkPackFiles(cmd); err != nil {
		return err
	}
	policy, err := pack.ParsePolicy(cmd.String("policy"))
	if err != nil {
		return usageErrorf("%w", err)
	}

	out := newConsole(cmd)
	machines, err := readPackInput(out, cmd.String("machines"), pack.ReadMachines)
	if err != nil {
		return err
	}
	tasks, err := readPackInput(out, cmd.String("tasks"), pack.ReadTasks)
	if err != nil {
		return err
	}

	placements, summary := pack.Pack(machines, tasks, policy)

	if path := cmd.String("out"); path != "" {
		var text bytes.Buffer
		if err := pack.Write(&text, placements); err != nil {
			return err
		}
		if err := os.WriteFile(path, text.Bytes(), 0o666); err != nil {
			return fmt.Errorf("-out: %w", err)
		}
	}

	if out.json {
		return out.printJSON(summary)
	}
	return out.printTable(packFields(summary))
}

func checkPackFiles(cmd *cli.Command) error {
	// A file that cannot be examined is the same as no other, and is reported when it is used.
	output, _ := os.Stat(cmd.String("out"))
	for _, flag := range []string{"machines", "tasks"} {
		if input, _ := os.Stat(cmd.String(flag)); os.SameFile(input, output) {
			return usageErrorf("-out would write over the file of -%s; name another", flag)
		}
	}
	return nil
}

func readPackInput(out *console, path string, read func(string) (pack.Input, error)) ([]pack.Item, error) {
	input, err := read(path)
	if len(input.Ignored) > 0 {
		out.warn("%s: ignoring %s, starting with %.40q", path, counted(len(input.Ignored), "other column"), input.Ignored[0])
	}
	return input.Items, err
}

func packFields(summary pack.Summary) *table {
	fields := &table{}
	fields.add("Placed", fmt.Sprintf("%d of %s, on a fleet of %s",
		summary.Placed, counted(summary.Tasks, "task"), counted(summary.Machines, "machine")))
	for _, reason := range summary.Reasons {
		fields.add("Skipped", fmt.Sprintf("%d, first %s: %s", reason.Tasks, reason.First, reason.Message))
	}

	number := func(amount float64) string { return strconv.FormatFloat(amount, 'f', -1, 64) }
	size := func(amount float64) string { return number(math.Round(amount/float64(structs.GiB)*100)/100) + "GiB" }
	addUse := func(name string, use pack.Use, format func(float64) string) {
		if use.Capacity > 0 {
			fields.add(name, fmt.Sprintf("%.2f%% allocated, %s of %s",
				use.Percent, format(use.Allocated), format(use.Capacity)))
		}
	}

	addUse("CPU", summary.CPU, number)
	addUse("Memory", summary.Memory, size)
	addUse("GPU", summary.GPU, number)
	return fields
}
