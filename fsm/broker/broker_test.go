package broker_test

import (
	"fmt"
	"testing"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
)

func fleet(t *testing.T, size int) *broker.Machines {
	t.Helper()
	machines := &broker.Machines{}
	for i := range size {
		id := fmt.Sprint("m", i)
		if err := machines.Add(&fsm.Step{}, id, "key", broker.Description{Name: id, Address: id}); err != nil {
			t.Fatal(err)
		}
	}
	return machines
}

func TestPoolsAreBoundedAndLinkedByTheirSeeds(t *testing.T) {
	machines := fleet(t, broker.MaxPoolSize+3)

	for start, want := range map[string]int{"m0": broker.MaxPoolSize, fmt.Sprint("m", broker.MaxPoolSize): 3} {
		reached := map[string]bool{}
		for id := start; !reached[id]; id = machines.Seeds(machines.Get(id), 1)[0] {
			reached[id] = true
		}
		if len(reached) != want {
			t.Errorf("the seeds from %s reach %d machines, want %d", start, len(reached), want)
		}
	}
}

func TestAMachineHasOneOwner(t *testing.T) {
	machines := fleet(t, 1)
	before := machines.Fork()
	after := before.Fork()

	if after.Grant(&fsm.Step{}, "m0", 5, "a") {
		t.Error("a grant decided at another epoch was made")
	}
	if !after.Grant(&fsm.Step{}, "m0", 0, "a") || after.Grant(&fsm.Step{}, "m0", 1, "b") {
		t.Error("only the first grant must be made")
	}
	if got := after.Get("m0"); got.Owner != "a" || got.Epoch != 1 || before.Get("m0").Owner != "" {
		t.Errorf("got %+v, and the fork before has %+v", got, before.Get("m0"))
	}
}

func TestNamesAreUnique(t *testing.T) {
	machines := fleet(t, 2)
	rename := func(name string) error {
		return machines.Describe(&fsm.Step{}, machines.Get("m0"), "key", broker.Description{Name: name})
	}

	if rename("m1") == nil {
		t.Error("took another machine's name")
	}
	if err := rename("web"); err != nil || machines.Named("m0") != nil || machines.Named("web").ID != "m0" {
		t.Errorf("the rename did not move the name: %v", err)
	}
}
