package power

import (
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/agent/sensors"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/capping"
)

const intervalsToTimeout = int(peer.OrderTimeout / peer.PowerInterval)

func TestClassesShareTheDrawAboveIdle(t *testing.T) {
	w := newWorld(t, testFacts)
	w.add("low", 6*structs.Core)
	w.add("high", 4*structs.Core).CPUMax = structs.Core
	w.add("unheard-of", structs.Core)
	w.command(0)

	// At half load the usual curve is 41.8% of the way to the peak.
	got := w.run(3)
	want := []capping.Class{{Priority: low, Watts: 94_050}, {Priority: high, Watts: 15_675}, {Priority: structs.MaxPriority, Watts: 15_675}}
	if got.Watts != 225_400 || got.CPU != 500 || got.Source != structs.PowerEstimated || !slices.Equal(got.Classes, want) || w.writes != 0 {
		t.Errorf("got %+v after %d writes", got, w.writes)
	}
}

func TestACapHoldsAtOnceAndIsReleased(t *testing.T) {
	w := newWorld(t, testFacts)
	slowed, spared := w.add("low", 12*structs.Core), w.add("high", 3*structs.Core)
	w.command(400 * watt)
	w.run(3)

	w.command(400*watt, capping.Cap{Priority: low, Watts: 40 * watt})
	for range 10 {
		got := w.run(1).Classes
		wantNear(t, "the capped class", got[0].Watts, 40*watt)
		if !got[0].Throttled || got[1].Throttled || spared.Cap != 0 || w.writes != 1 {
			t.Fatalf("got %+v after %d writes, and the other task has the cap %s", got, w.writes, spared.Cap)
		}
	}

	late := w.add("low", 12*structs.Core)
	w.run(1)
	wantNear(t, "the cap of a run that starts later", late.Cap, slowed.Cap)
	wantNear(t, "the class with it", w.run(1).Classes[0].Watts, 40*watt)

	if w.command(400*watt, capping.Cap{Priority: low}); slowed.Cap != leastQuota {
		t.Errorf("a cap of nothing leaves %s", slowed.Cap)
	}
	if w.command(400 * watt); slowed.Cap != 0 || late.Cap != 0 || w.run(1).Classes[0].Throttled {
		t.Errorf("the release leaves %s and %s", slowed.Cap, late.Cap)
	}
}

func TestACapSettlesUnderALateMeterAndAWrongCurve(t *testing.T) {
	w := newWorld(t, testFacts)
	w.add("low", 16*structs.Core)
	loads := []int{1000, 1000, 1000}
	w.sense = func(load int) sensors.Readings {
		loads = append(loads[1:], load)
		x := structs.Watts(loads[0])
		return sensors.Readings{Meter: known(100*watt + 400*watt*x*(2000-x)/1_000_000)}
	}
	w.run(30)

	w.command(400*watt, capping.Cap{Priority: low, Watts: 150 * watt})
	w.run(30)
	for range 40 {
		wantNear(t, "the class", w.run(1).Classes[0].Watts, 150*watt)
	}
}

func TestACapIsDividedByReservationAndByNeed(t *testing.T) {
	busy := func(reserved, most structs.CPU) *use {
		made := &use{pressing: true}
		made.Reserved.CPU, made.CPUMax = reserved, most
		return made
	}
	light := busy(1000, 0)
	light.pressing, light.cpu = false, 200

	got := divide(3800, []*use{busy(1000, 0), busy(2000, 0), busy(1000, 500), light})
	if want := []structs.CPU{1000, 2000, 0, 300}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAloneItKeepsToTheStricterOfCapAndShare(t *testing.T) {
	w := newWorld(t, testFacts)
	first, second := w.add("low", 8*structs.Core), w.add("high", 4*structs.Core)
	w.command(200*watt, capping.Cap{Priority: low, Watts: 120 * watt})
	w.order = nil

	if got := w.run(intervalsToTimeout - 1); got.Watts <= 200*watt {
		t.Fatalf("it draws %s before its orders are overdue", got.Watts)
	}
	if got := w.run(6); got.Watts > 200*watt || got.Watts < 180*watt || second.Cap != 0 {
		t.Errorf("alone it draws %s, and caps the high priority at %s", got.Watts, second.Cap)
	}

	if w.command(200 * watt); first.Cap != 0 {
		t.Errorf("the next order leaves the cap %s", first.Cap)
	}

	w.command(390*watt, capping.Cap{Priority: low, Watts: 20 * watt})
	w.order = nil
	wantNear(t, "a class whose last cap is stricter than the share", w.run(5 * intervalsToTimeout).Classes[0].Watts, 20*watt)
}

func TestOnlyALimitedMachineIsWatchedClosely(t *testing.T) {
	w := newWorld(t, testFacts)
	w.run(2)
	if got := w.core.due(false).Sub(w.now); got != peer.LoadInterval {
		t.Errorf("with no limit the next look is in %s", got)
	}
	w.command(300 * watt)
	if got := w.core.due(false).Sub(w.now); got != peer.PowerInterval {
		t.Errorf("with a limit the next look is in %s", got)
	}
}

func TestWithoutCgroupsThereAreNoClasses(t *testing.T) {
	w := newWorld(t, testFacts)
	w.add("low", 16*structs.Core)
	w.cannotCap = "not root"
	if got := w.run(2); got.Watts != 400*watt || got.Classes != nil || got.Problem != "" {
		t.Errorf("got %+v", got)
	}
	w.command(200*watt, capping.Cap{Priority: low})
	if got := w.run(1); !strings.Contains(got.Problem, "not root") || w.writes != 0 {
		t.Errorf("got %+v after %d writes", got, w.writes)
	}
}

func TestRAPLServesOnlyWhileEveryClassIsCappedAndTheDrawFollows(t *testing.T) {
	w := newWorld(t, testFacts)
	first, obeys := w.add("low", 16*structs.Core), true
	w.sense = func(load int) sensors.Readings {
		drawn := 40*watt + 240*watt*structs.Watts(load)/structs.FullLoad
		if limit := sum(w.packages); obeys && limit > 0 {
			drawn = min(drawn, limit)
		}
		return sensors.Readings{RAPL: known(drawn), Packages: map[string]structs.Watts{"a": drawn / 4, "b": drawn - drawn/4}}
	}
	w.run(3)

	w.command(400*watt, capping.Cap{Priority: low, Watts: 150 * watt})
	got := w.run(5).Classes[0]
	wantNear(t, "the class", got.Watts, 150*watt)
	wantNear(t, "the limit of the busier package", w.packages["b"], 3*w.packages["a"])
	if len(w.packages) != 2 || first.Cap != 0 || !got.Throttled {
		t.Fatalf("got %+v with the limits %v and the quota %s", got, w.packages, first.Cap)
	}

	w.add("high", 0)
	if w.run(1); w.packages != nil || first.Cap == 0 {
		t.Fatalf("beside a class with no cap, the limits are %v and the quota is %s", w.packages, first.Cap)
	}

	w.tasks, obeys = w.tasks[:1], false
	if w.run(1); w.packages == nil {
		t.Fatal("the limits have not come back")
	}
	if w.run(2); w.packages != nil || first.Cap == 0 {
		t.Errorf("a second after they were ignored, the limits are %v and the quota is %s", w.packages, first.Cap)
	}
}
