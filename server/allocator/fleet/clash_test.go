package fleet_test

import (
	"testing"

	"github.com/twine/twine/structs"
)

func TestTheFewQuietMachinesOfALargeFleetAreFound(t *testing.T) {
	machines, quiet := regular(4800), map[string]bool{}
	for i := 7; i < len(machines); i += 20 {
		quiet[machines[i].ID] = true
	}

	asked := request(needing(structs.Core, structs.GiB), 120)
	asked.Clash = func(machine string) int {
		if quiet[machine] {
			return 0
		}
		return 4
	}

	choices := indexOf(machines...).Place(asked)
	for _, choice := range choices {
		if !quiet[choice.Machine] {
			t.Errorf("task %d is beside a bad neighbour on %s", choice.Task, choice.Machine)
		}
	}
	if len(choices) != 120 {
		t.Errorf("placed %d tasks", len(choices))
	}
}
