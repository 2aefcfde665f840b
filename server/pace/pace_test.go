package pace_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twine/twine/server/pace"
)

func TestEarlierTakesTheZeroTimeForNever(t *testing.T) {
	never, soon, late := time.Time{}, time.Unix(1, 0), time.Unix(2, 0)
	for _, test := range [][3]time.Time{
		{never, never, never}, {never, late, late}, {late, never, late}, {late, soon, soon}, {soon, late, soon},
	} {
		if got := pace.Earlier(test[0], test[1]); !got.Equal(test[2]) {
			t.Errorf("of %v and %v it chose %v", test[0], test[1], got)
		}
	}
}

func TestWaitEndsAtAChangeAtTheTimeOrWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()

		began, changed := time.Now(), make(chan struct{}, 1)
		changed <- struct{}{}

		var ended []time.Duration
		for _, wake := range []time.Time{began.Add(time.Minute), began.Add(time.Minute), {}} {
			pace.Wait(ctx, changed, wake)
			ended = append(ended, time.Since(began))
		}
		if want := []time.Duration{0, time.Minute, time.Hour}; !slices.Equal(ended, want) {
			t.Errorf("the waits ended at %v, want %v", ended, want)
		}
	})
}

func TestEveryDoesNotMakeUpForASlowRound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 65*time.Second)
		defer cancel()

		began := time.Now()
		var seconds []float64
		for range pace.Every(ctx, 10*time.Second) {
			if seconds = append(seconds, time.Since(began).Seconds()); len(seconds) == 1 {
				time.Sleep(35 * time.Second)
			}
		}
		if want := []float64{10, 45, 50, 60}; !slices.Equal(seconds, want) {
			t.Errorf("the rounds began at %v, want %v", seconds, want)
		}
	})
}
