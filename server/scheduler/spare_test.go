package scheduler_test

import (
	"testing"
	"time"

	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

func sparing(name string, machines, spare int) structs.Entitlement {
	spec := pooltest.Machines(name, machines)
	spec.SpareMachines = spare
	return spec
}

func expectHeld(t *testing.T, w *pooltest.World, name string, want int) {
	t.Helper()
	w.Wait(time.Minute)
	if held := w.Shard.State().Entitlement(name).MachineCount(); held != want {
		t.Fatalf("%s holds %d machines, want %d: %s", name, held, want, w)
	}
}

func TestSparesAreKeptBesideTheMachinesInUseAndWithinThePromise(t *testing.T) {
	w := pool(t, "a", "b", "c", "d", "e")
	w.Apply(sparing("team", 4, 2))
	expectHeld(t, w, "team", 2)

	w.Run(pooltest.Service("team/web", 1, 4))
	expectHeld(t, w, "team", 3)
	w.Scale("team/web", 3)
	expectHeld(t, w, "team", 4)

	w.Scale("team/web", 0)
	w.Elect()
	expectHeld(t, w, "team", 2)
	w.Apply(sparing("team", 4, 0))
	expectHeld(t, w, "team", 0)
}

func TestASpareIsNotRecalledAndNotLent(t *testing.T) {
	w := pool(t, "a")
	w.Run(pooltest.Service("web", 1, 4))
	w.Apply(sparing("team", 1, 1))
	expectHeld(t, w, "team", 0)

	w.Scale("web", 0)
	expectHeld(t, w, "team", 1)
	w.Scale("web", 1)
	expectHeld(t, w, "team", 1)
	w.ExpectPlaced("web", 0)
}

func TestASpareIsTakenWhereTheEntitlementMayRunOnceThereIsOne(t *testing.T) {
	w := pool(t, "a")
	team := sparing("team", 2, 1)
	team.Datacenters = []string{"dc2"}
	w.Apply(team)
	expectHeld(t, w, "team", 0)

	w.Join("east/dc2", "b")
	expectHeld(t, w, "team", 1)
}
