package fit_test

import (
	"testing"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

func needingCPU(cpu structs.CPU, exclusive bool) *structs.TaskSpec {
	return &structs.TaskSpec{Resources: structs.TaskResources{CPU: cpu, Exclusive: exclusive}}
}

func offerCores(room *fit.Room, count, threads int) {
	cores := structs.ExclusiveCores{Count: count, Threads: threads}
	room.Offer(&structs.Facts{Capacity: structs.Resources{CPU: 8 * structs.Core}, ExclusiveCores: cores})
}

func TestAnExclusiveTaskTakesWholeCores(t *testing.T) {
	var empty, unable fit.Room
	offerCores(&empty, 3, 2)
	offerCores(&unable, 0, 0)
	pinned := empty.With(needingCPU(3*structs.Core, true), nil, nil)
	busy := empty.With(needingCPU(6*structs.Core+1, false), nil, nil)

	for name, outcome := range map[string][2]fit.Misfit{
		"every core on offer":         {empty.Check(needingCPU(6*structs.Core, true), nil, nil), fit.Fits},
		"the shared core too":         {empty.Check(needingCPU(7*structs.Core, true), nil, nil), fit.CoresTaken},
		"the last core":               {pinned.Check(needingCPU(2*structs.Core, true), nil, nil), fit.Fits},
		"another's idle thread":       {pinned.Check(needingCPU(3*structs.Core, true), nil, nil), fit.CoresTaken},
		"a share of the rest":         {pinned.Check(needingCPU(4*structs.Core, false), nil, nil), fit.Fits},
		"a share of the idle thread":  {pinned.Check(needingCPU(4*structs.Core+1, false), nil, nil), "cpu"},
		"a core that others count on": {busy.Check(needingCPU(structs.Core, true), nil, nil), fit.CoresTaken},
		"a machine that gives none":   {unable.Check(needingCPU(structs.Core, true), nil, nil), fit.NoExclusiveCores},
	} {
		if outcome[0] != outcome[1] {
			t.Errorf("%s: got %q, want %q", name, outcome[0], outcome[1])
		}
	}
}

func TestExclusiveCoresAreCountedAnewWhenAMachineChanges(t *testing.T) {
	var room fit.Room
	offerCores(&room, 3, 2)
	one, three := needingCPU(structs.Core, true), needingCPU(3*structs.Core, true)
	room = room.With(one, nil, nil).With(three, nil, nil)

	changed := room
	offerCores(&changed, 7, 1)
	if room.Used.CPU != 6*structs.Core || changed.Used.CPU != 4*structs.Core || changed.FreeExclusive() != 3*structs.Core {
		t.Errorf("%s is used with two threads and %s with one, where %s is free", room.Used.CPU, changed.Used.CPU, changed.FreeExclusive())
	}

	for _, each := range []fit.Room{room, changed} {
		if left := each.Without(one, nil, nil).Without(three, nil, nil); left.Used.CPU != 0 || left.FreeExclusive() < 6*structs.Core {
			t.Errorf("with no task, %s is used and %s is free", left.Used.CPU, left.FreeExclusive())
		}
	}
}
