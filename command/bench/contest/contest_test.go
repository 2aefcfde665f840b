package contest

import (
	"slices"
	"strings"
	"testing"
)

func TestCheckRefusesPlacementsThatAreMissingOrImpossible(t *testing.T) {
	work, known := Work{Jobs: 2, Tasks: 200}, func(name string) bool { return name == "a" || name == "b" }
	on := func(machine string, tasks int) []string { return slices.Repeat([]string{machine}, tasks) }

	for complaint, second := range map[string][]string{
		"has 199 placements": on("b", 199), "no machine": on("", 200), "more than the 320": on("a", 200), "": on("b", 200),
	} {
		err := work.Check(map[string][]string{JobName(0): on("a", 200), JobName(1): second}, known)
		if (err == nil) != (complaint == "") || (err != nil && !strings.Contains(err.Error(), complaint)) {
			t.Errorf("got %v, want %q", err, complaint)
		}
	}
}
