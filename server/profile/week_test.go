package profile_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
)

const (
	fleetSize = 100
	day       = 24 * time.Hour
	// Demand changes so often, which is out of step with the slots that it is counted in.
	tick = 7 * time.Minute
)

// week is what one replay has measured.
type week struct {
	starts    int
	waited    time.Duration
	warmShare float64
}

func (m week) meanWait() time.Duration { return m.waited / time.Duration(m.starts) }

// replay runs two entitlements, each with a profile of its own and one task to a machine, through a week. Their demand
// follows a daily cycle, twelve hours apart, and each day differs in height by up to a tenth. Nothing is known at the start.
func replay(t *testing.T, predict bool) (measured week) {
	w := pooltest.New(t)
	for i := range fleetSize {
		w.JoinAs(fmt.Sprintf("east/dc/msb/row/r%d", i%10), pooltest.Tunable, fmt.Sprintf("m%03d", i))
	}

	names := []string{"day", "night"}
	for _, name := range names {
		w.ApplyProfile(pooltest.Tuned(name, "1"))
		spec := pooltest.Machines(name, 70)
		spec.Profile, spec.Warm.Predict = name, predict
		w.Apply(spec)
		w.Run(pooltest.Service(name+"/web", 0, 4))
	}

	random, heights, ticks := rand.New(rand.NewPCG(1, 2)), [2]float64{}, 0
	for elapsed := time.Duration(0); elapsed < 7*day; elapsed += tick {
		before := [2]*shard.Job{}
		for i, name := range names {
			if elapsed%day < tick {
				heights[i] = 0.9 + 0.2*random.Float64()
			}
			wave := math.Sin(2*math.Pi*float64(elapsed)/float64(day) + math.Pi*float64(i))
			before[i] = w.Job(name + "/web")
			w.Scale(name+"/web", int(math.Round(35+25*wave*heights[i]+random.NormFloat64()/2)))
		}

		// The first tasks find their machines ready, as in a cluster that has been running.
		asked := w.Shard.Now
		if w.SwitchTime = 4 * time.Minute; elapsed == 0 {
			w.Wait(tick)
			continue
		}

		w.Wait(tick / 2)
		for machine := range w.Root.State().Machines.Free() {
			if machine.Host().WarmFor != "" {
				measured.warmShare++
			}
		}
		w.Wait(tick / 2)
		ticks++

		for i, name := range names {
			for job, index := w.Job(name+"/web"), before[i].Count; index < job.Count; index++ {
				if !job.Task(index).Healthy() {
					t.Fatalf("task %d of %s has not started within %s", index, name, tick)
				}
				measured.starts++
				measured.waited += job.Task(index).Placement.HealthySince.Sub(asked)
			}
		}
	}
	measured.warmShare /= float64(ticks * fleetSize)
	return measured
}

func TestPredictionHidesMostOfASlowSwitch(t *testing.T) {
	cold, warm := replay(t, false), replay(t, true)
	t.Logf("%d starts wait %s on average, and %s with prediction, which keeps %.1f%% of the fleet warm",
		cold.starts, cold.meanWait().Round(time.Second), warm.meanWait().Round(100*time.Millisecond), 100*warm.warmShare)

	if 5*warm.meanWait() > cold.meanWait() || warm.warmShare >= 0.1 {
		t.Error("prediction must cut the wait fivefold, with less than a tenth of the fleet")
	}
}
