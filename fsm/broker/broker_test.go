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

func TestAForkKeepsItsOwnersAndHoldings(t *testing.T) {
	before := fleet(t, 2)
	before.Assign(&fsm.Step{}, before.Get("m0"), "a", false)

	after := before.Fork()
	after.Assign(&fsm.Step{}, after.Get("m1"), "a", true)
	after.Amend(&fsm.Step{}, after.Get("m0"), false, &broker.Recall{For: "b"})

	counts := func(machines *broker.Machines, entitlement string) (owned, loans int) {
		for _, holding := range machines.Holdings(entitlement) {
			owned, loans = owned+holding.Owned.Machines, loans+holding.Loans.Machines
		}
		return owned, loans
	}
	got := fmt.Sprint(counts(before, "a")) + ", " + fmt.Sprint(counts(&after, "a")) + ", " + fmt.Sprint(counts(&after, "b"))
	if got != "1 0, 0 1, 1 0" || before.FreeCount() != 1 || after.FreeCount() != 0 {
		t.Errorf("got %s", got)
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
