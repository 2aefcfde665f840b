package reclaim

import (
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

var reserved = structs.Slack{CPU: 10 * structs.Core, Memory: 10 * structs.GiB}

// watcher feeds an Estimator runs that each reserve ten cores.
type watcher struct {
	Estimator

	now time.Time
}

// watch has one run for each use, in cores, for so long, and returns the last estimate of CPU.
func (w *watcher) watch(period time.Duration, uses ...structs.CPU) (offer structs.CPU) {
	terms := structs.Entitlement{Reclaim: &structs.Reclaim{Margin: new(0.1)}}.WithDefaults().Reclaim
	for end := w.now.Add(period); w.now.Before(end); w.now = w.now.Add(5 * time.Second) {
		var runs []Run
		for i, use := range uses {
			runs = append(runs, Run{Task: structs.TaskID{Index: i}, Reserved: reserved, Used: structs.Slack{CPU: use * structs.Core}, At: w.now})
		}
		offer = w.Estimate(terms, runs).CPU
	}
	return offer
}

func expectCores(t *testing.T, what string, got structs.CPU, least, most float64) {
	t.Helper()
	if cores := float64(got) / float64(structs.Core); cores < least || cores > most {
		t.Errorf("%s, the offer is %s cores, want %v to %v", what, got, least, most)
	}
}

func TestARunOffersWhatItLeavesLessTheMarginOnceItIsWarm(t *testing.T) {
	var w watcher
	expectCores(t, "at the start", w.watch(10*time.Second, 0), 0, 0)
	expectCores(t, "during the warm-up", w.watch(20*time.Second, 3), 0, 0)
	expectCores(t, "after it", w.watch(5*time.Second, 3), 6, 6)
	expectCores(t, "beside a new run", w.watch(5*time.Second, 3, 0), 6, 6)
	expectCores(t, "with no sample", w.watch(5*time.Second), 0, 0)
	expectCores(t, "when the samples are back", w.watch(5*time.Second, 3), 0, 0)
}

func TestTheMarginGrowsWithAJumpAndShrinksInCalm(t *testing.T) {
	var w watcher
	w.watch(time.Minute, 1)
	expectCores(t, "after a jump of 3", w.watch(5*time.Second, 4), 2, 2)
	expectCores(t, "half an hour on", w.watch(30*time.Minute, 4), 3.49, 3.51)
	expectCores(t, "as the use falls", w.watch(5*time.Second, 1), 3.5, 3.7)
	expectCores(t, "hours later", w.watch(6*time.Hour, 1), 7.99, 8)
}

func TestARunBeyondItsReservationTakesOnlyItsOwnPartOfTheOffer(t *testing.T) {
	var w watcher
	expectCores(t, "beside one that bursts", w.watch(time.Minute, 40, 2), 6, 6)
}

func TestAnOfferFallsAtOnceRisesRarelyAndIgnoresNoise(t *testing.T) {
	whole, stored := structs.Slack{CPU: 64_000, Memory: 64_000}, structs.Slack{CPU: 20_000, Memory: 20_000}
	for name, c := range map[string]struct {
		age            time.Duration
		estimate, want structs.Slack
		due            bool
	}{
		"noise":            {age: time.Hour, estimate: structs.Slack{CPU: 23_900, Memory: 19_100}},
		"a fall":           {estimate: structs.Slack{CPU: 17_500, Memory: 40_000}, want: structs.Slack{CPU: 17_000, Memory: 20_000}, due: true},
		"an early rise":    {age: RaiseInterval - 1, estimate: whole},
		"a rise, in time":  {age: RaiseInterval, estimate: whole, want: whole, due: true},
		"nothing to offer": {due: true},
	} {
		if got, due := Revise(stored, c.age, c.estimate, whole); due != c.due || due && got != c.want {
			t.Errorf("%s: got %+v, %t", name, got, due)
		}
	}
}
