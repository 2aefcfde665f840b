package command

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/structs"
)

func TestEventsOfEveryTypeLineUp(t *testing.T) {
	starts := map[int]bool{}
	for _, eventType := range structs.EventTypes {
		var line strings.Builder
		printEvent(&line, structs.Event{Type: eventType, Message: "!"})
		starts[strings.Index(line.String(), "!")] = true
	}
	if len(starts) != 1 {
		t.Errorf("messages start at %v", starts)
	}
}

func TestTypesThatAreOnlyReportedAreListedToo(t *testing.T) {
	machines := []structs.MachineSummary{{Type: "gen5"}, {Type: "gen4"}, {Type: "gen4"}, {}}
	types := countTypes([]structs.MachineType{{Name: "gen5", RRU: 1500}, {Name: "gen6", RRU: 2000}}, machines)
	var rows []string
	for _, row := range types {
		rows = append(rows, fmt.Sprintf("%s %s %d", row.Name, row.RRU, row.Machines))
	}
	if got := strings.Join(rows, ", "); got != "gen4 1 2, gen5 1.5 1, gen6 2 0" {
		t.Error(got)
	}
}

func TestAMovingJobIsListedWithItsWay(t *testing.T) {
	if got := moveOf(structs.JobSummary{Move: &structs.JobMove{From: "a", To: "b"}}) + moveOf(structs.JobSummary{}); got != "a->b" {
		t.Error(got)
	}
}

func TestSimulatedMachinesTakeTheFlagsOfAnAgent(t *testing.T) {
	var facts structs.Facts
	cmd := simFleetCommand()
	cmd.Action = func(_ context.Context, cmd *cli.Command) error {
		options, err := fleetOptions(cmd)
		if err == nil {
			facts = simulatedFacts(options)
		}
		return err
	}

	err := cmd.Run(t.Context(), strings.Fields("fleet -join 127.9.9.9 -token-file t -type gen5 -gpu A100=2 -resource fpga=3"))
	if err != nil || facts.Type != "gen5" || len(facts.GPUs) != 2 || facts.Capacity.GPU != 2*structs.WholeGPU ||
		facts.Capacity.Custom.Get("fpga") != 3 {
		t.Errorf("%v, with %+v", err, facts)
	}
}
