package autoscale

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

const day = 24 * time.Hour

var monday = time.Date(2030, time.January, 7, 0, 0, 0, 0, time.UTC)

// rig is one job, each of whose tasks is to have a load of 1.
type rig struct {
	Situation

	scaler  Scaler
	now     time.Time
	changes int
	last    Decision
}

func newRig(count int, autoscale structs.Autoscale) *rig {
	return &rig{Situation: Situation{Spec: structs.Job{Autoscale: &autoscale}.WithDefaults().Autoscale, Count: count}, now: monday}
}

func (r *rig) run(span time.Duration, readings func() []Reading) {
	for until := r.now.Add(span); r.now.Before(until); r.now = r.now.Add(Interval) {
		r.Readings = readings()
		decision, ended := r.scaler.Decide(r.Situation, r.now)
		if ended != nil {
			r.Loads = r.Loads.With(*ended)
		}
		if r.last.Holding = decision.Holding; decision.Count != r.Count {
			r.Count, r.changes, r.last = decision.Count, r.changes+1, decision
		}
	}
}

func steady(load float64) func() []Reading {
	return func() []Reading { return []Reading{{Name: "load", PerTask: 1, Load: load, Known: true}} }
}

func (r *rig) want(t *testing.T, what string, count int, phrase string) {
	t.Helper()
	if r.Count != count || !strings.Contains(r.last.Reason+r.last.Holding, phrase) {
		t.Errorf("%s: the count is %d after %+v; want %d and %q", what, r.Count, r.last, count, phrase)
	}
}

func TestItGrowsAtOnceAndShrinksAfterTheWait(t *testing.T) {
	r := newRig(2, structs.Autoscale{Max: 100})
	r.run(time.Hour, steady(1.5))
	r.run(3*Interval, steady(39.5))
	r.want(t, "under a surge", 40, "load is 39.5 in all")

	r.run(5*time.Minute, steady(3.5))
	r.want(t, "within the wait", 40, "")
	r.run(time.Minute, steady(3.5))
	r.want(t, "after it", 4, "for 5m, 4 tasks would have done")

	r.run(10*time.Minute, steady(0))
	r.want(t, "when it is idle", 1, "for 5m, 1 task would have done")
}

func TestNoiseAroundAnyLoadDoesNotMakeItFlap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, load := range []float64{0.95, 1, 2, 3.02, 10, 250} {
		r := newRig(1, structs.Autoscale{Max: 1000})
		noisy := func() []Reading { return steady(load * (0.9 + 0.2*random.Float64()))() }
		r.run(30*time.Minute, noisy)

		r.changes = 0
		if r.run(12*time.Hour, noisy); r.changes > 1+int(load/50) {
			t.Errorf("with a load of %v, give or take 10%%, the count changed %d times in 12 hours", load, r.changes)
		}
	}
}

func TestItHoldsWithoutDataAndThenWaitsAgain(t *testing.T) {
	r := newRig(10, structs.Autoscale{Max: 100})
	partly := func(load float64) func() []Reading {
		return func() []Reading {
			return []Reading{{Name: "load", PerTask: 1, Load: load, Known: load > 0, Problem: "agents are away"}}
		}
	}
	r.run(4*time.Minute, steady(1))
	r.run(time.Hour, partly(0))
	r.want(t, "with no data", 10, "load: agents are away")
	r.run(time.Hour, partly(2))
	r.want(t, "with a part that is low", 10, "agents are away")
	r.run(time.Minute, partly(12))
	r.want(t, "with a part that is already too high", 12, "")

	r.run(4*time.Minute, steady(1.5))
	r.want(t, "soon after the data is back", 12, "")
	r.run(2*time.Minute, steady(1.5))
	r.want(t, "later", 2, "")
}

func TestTheNeediestTargetWinsWithinBoundsAndRoom(t *testing.T) {
	r := newRig(1, structs.Autoscale{Min: new(2), Max: 8})
	r.run(Interval, steady(0))
	r.want(t, "below its min", 2, "from 2 to 8")

	r.Room = func(more int) (int, string) { return min(more, 5-r.Count), "the quota is full" }
	both := func() []Reading {
		return append(steady(1)(), Reading{Name: "cpu", PerTask: 0.5, Load: 10, Known: true})
	}
	r.run(time.Minute, both)
	r.want(t, "at its quota", 5, "but the quota is full")

	r.Room = nil
	r.run(time.Minute, both)
	r.want(t, "at its max", 8, "cpu needs more tasks than the max of 8")
}

func TestASizeThatAUserGaveLastsForTheWait(t *testing.T) {
	r := newRig(2, structs.Autoscale{Max: 100})
	r.run(time.Hour, steady(1.5))
	r.Count = 20
	r.run(4*time.Minute, steady(1.5))
	r.want(t, "within the wait", 20, "")
	r.run(2*time.Minute, steady(1.5))
	r.want(t, "after it", 2, "")
}

// rush is a load of 10 that is 50 from 9 to 17 on the days that it is true for.
func rush(r *rig, on func(time.Weekday) bool) func() []Reading {
	return func() []Reading {
		if hour := r.now.Hour(); hour >= 9 && hour < 17 && on(r.now.Weekday()) {
			return steady(49.5)()
		}
		return steady(9.5)()
	}
}

func TestItIsReadyForADailyRushByItsStartUp(t *testing.T) {
	for _, startUp := range []time.Duration{10 * time.Second, 5 * time.Minute, 20 * time.Minute} {
		for _, predict := range []bool{true, false} {
			r := newRig(10, structs.Autoscale{Max: 100, Predict: &predict})
			daily := rush(r, func(time.Weekday) bool { return true })
			r.StartUp = startUp

			r.run(4*day+9*time.Hour-startUp-10*time.Minute, daily)
			early := r.Count
			r.run(10*time.Minute, daily)
			if ready := r.Count >= 48; early > 12 || ready != predict || strings.Contains(r.last.Reason, "by its pattern") != predict {
				t.Errorf("with predict = %t it has %d tasks %s before the rush, and had %d earlier: %+v", predict, r.Count, startUp, early, r.last)
			}
		}
	}
}

func TestItLearnsOnWhichDayOfTheWeekTheRushComes(t *testing.T) {
	r := newRig(10, structs.Autoscale{Max: 100})
	weekly := rush(r, func(weekday time.Weekday) bool { return weekday == time.Wednesday })
	r.StartUp = 5 * time.Minute

	r.run(16*day+8*time.Hour+55*time.Minute, weekly)
	if r.Count < 48 {
		t.Errorf("before the third Wednesday's rush it has %d tasks", r.Count)
	}
	if r.run(day, weekly); r.Count > 12 {
		t.Errorf("on the Thursday it has %d tasks", r.Count)
	}
	if kept := shard.Slot(len(r.Loads.Signals["load"].Values)); kept > 15*shard.SlotsInDay {
		t.Errorf("%d slots are kept", kept)
	}
}
