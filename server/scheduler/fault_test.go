package scheduler_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

var readOnlyDisk = []structs.Fault{{Check: "disk", Reason: "read-only", Drain: true}}

func TestAFaultDrainsAMachineOnlyAsFarAsThereIsRoom(t *testing.T) {
	w := pooltest.New(t)
	w.Join("east", "a", "b")
	w.Run(pooltest.Service("web", 2, 4))

	w.Root.Do(&root.ReportFaults{Machine: "a", Faults: readOnlyDisk}, nil)
	w.Wait(24 * time.Hour)
	w.Expect("a:default?[web!] b:default?[web]")

	w.Join("east", "c")
	w.Wait(time.Minute)
	w.Expect("a: b:default?[web] c:default?[web]")

	w.Root.Do(&root.ReportFaults{Machine: "a"}, nil)
	w.Scale("web", 3)
	w.ExpectPlaced("web", 3)
}

func TestACheckThatFailsEverywhereTakesOutAFifthOfTheFleet(t *testing.T) {
	w := pooltest.New(t)
	sidelined := func() (names []string) {
		for machine := range w.Root.State().Machines.All() {
			if !machine.Available() {
				names = append(names, machine.Name)
			}
		}
		return names
	}
	expect := func(count int) {
		t.Helper()
		if got := sidelined(); len(got) != count {
			t.Fatalf("%v are out of service, want %d", got, count)
		}
	}

	for size, want := range []int{0, 1, 1, 1, 1, 1, 1, 1, 1, 2} {
		name := fmt.Sprint("m", size)
		w.Join("east", name)
		w.Root.Do(&root.ReportFaults{Machine: name, Faults: readOnlyDisk}, nil)
		expect(want)
	}

	mended := sidelined()[0]
	w.Root.Do(&root.ReportFaults{Machine: mended}, nil)
	if expect(2); !w.Root.State().Machines.Named(mended).Available() {
		t.Fatal("the machine that was mended is not back")
	}

	w.Root.Do(&root.RemoveMachines{Selector: structs.MachineSelector{Names: sidelined()[:1]}}, nil)
	expect(1)
}
