package scaling

import (
	"math"
	"testing"
	"time"
)

func TestTheScoreCountsTasksFromTheirOrderAndShortageUntilTheyAreReady(t *testing.T) {
	// The load doubles at the start of the second of the three steps that are scored.
	scenario := Scenario{Trace: []float64{1, 1, 1, 1, 1, 2, 2, 2}, PeakTasks: 10}
	for name, autoscaler := range map[string]Autoscaler{"Kubernetes": Kubernetes(), "Twine": Twine(true)} {
		score := scenario.Run(autoscaler)
		late := score.Short - StartUp
		if score.Time != 3*Step || late < 0 || late > 15*time.Second || score.Started != 10 || math.Abs(score.TaskHours-50.0/12) > 0.02 {
			t.Errorf("%s has the score %+v", name, score)
		}
	}
}

func TestKubernetesKeepsToItsToleranceItsStepAndItsWindow(t *testing.T) {
	autoscaler, now := Kubernetes(), epoch
	ask := func(span time.Duration, need float64, ready, count int) (got int) {
		for until := now.Add(span); now.Before(until); now = now.Add(hpaPeriod) {
			got = autoscaler(Sight{Now: now, Load: need * Target, Ready: ready, Count: count})
		}
		return got
	}

	for i, c := range [][2]int{
		{ask(time.Hour, 109, 100, 100), 100}, {ask(time.Hour, 91, 100, 100), 100}, {ask(hpaPeriod, 119.5, 100, 100), 120},
		{ask(hpaPeriod, 125, 100, 120), 120}, {ask(hpaPeriod, 900, 120, 120), 240},
		{ask(4*time.Minute, 49.5, 240, 240), 240}, {ask(time.Minute, 49.5, 240, 240), 50},
	} {
		if c[0] != c[1] {
			t.Errorf("at step %d it wants %d, not %d", i, c[0], c[1])
		}
	}
}
