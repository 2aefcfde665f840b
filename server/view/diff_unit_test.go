package view

import (
	"fmt"
	"testing"

	"github.com/twine/twine/structs"
)

func TestADiffHasSizesAndWattsWithTheirUnits(t *testing.T) {
	var old, wanted structs.Job
	old.Resources.Memory, wanted.Resources.Memory = 64*structs.MiB, 2*structs.GiB
	wanted.Resources.Power = 40 * structs.Watt
	old.Volumes = []structs.Volume{{Name: "data", Size: structs.GiB}}
	wanted.Volumes = []structs.Volume{{Name: "data", Size: structs.GiB + 1}}

	want := `[{resources.memory "64MiB" "2GiB"} {resources.power  "40W"} {volumes[0].size "1GiB" 1073741825}]`
	if got := fmt.Sprint(Diff(old, wanted)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	promised := structs.Entitlement{Quotas: []structs.Quota{{Memory: new(4 * structs.GiB)}}}
	if got := fmt.Sprint(Diff(structs.Entitlement{}, promised)); got != `[{quotas[0].memory  "4GiB"}]` {
		t.Errorf("got %s", got)
	}
}
