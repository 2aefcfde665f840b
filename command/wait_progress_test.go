package command

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

// pipedWait follows one job into a pipe, by a clock of its own.
type pipedWait struct {
	*tracker

	t      *testing.T
	job    structs.JobStatus
	now    time.Time
	output strings.Builder
}

func newPipedWait(t *testing.T, warnings ...string) *pipedWait {
	w := &pipedWait{t: t, now: time.Now()}
	w.job.Count, w.job.Rollout.State = 5, structs.RolloutRunning

	progress := newProgress(&console{out: &w.output}, true)
	progress.now = func() time.Time { return w.now }
	w.tracker = newTracker([]structs.JobChange{{JobID: webID, Warnings: warnings}}, false, progress)
	return w
}

// pass lets the wait see the job once a second, after each edit.
func (w *pipedWait) pass(seconds int, edit func(second int)) {
	for second := range seconds {
		edit(second)
		seen := sighting{id: webID, status: new(w.job), detailed: true}
		if err := w.observe(update{sightings: []sighting{seen}}); err != nil {
			w.t.Fatal(err)
		}
		w.now = w.now.Add(time.Second)
	}
}

func (w *pipedWait) want(count int, text string) {
	w.t.Helper()
	if got := strings.Count(w.output.String(), text); got != count {
		w.t.Errorf("%q is there %d times, not %d:\n%s", text, got, count, &w.output)
	}
}

func TestAHoldIsShownOnlyWhenTheRolloutStandsStill(t *testing.T) {
	w := newPipedWait(t)
	w.job.BlockedBy, w.job.Spec.Update.MinHealthy = "the budget", new(structs.Duration(10*time.Second))

	w.pass(48, func(second int) { w.job.Updated = second / 12 })
	w.want(0, "blocked")

	w.pass(300, func(int) {})
	w.want(1, "default/web: blocked: the budget")
}

func TestAReasonWhoseDetailsChangeIsSeldomRepeated(t *testing.T) {
	w := newPipedWait(t)
	edit := func(second int) { w.job.Waiting = fmt.Sprintf("%d is free", second) }

	w.pass(2, edit)
	w.want(0, "waiting")
	w.pass(50, edit)
	w.want(1, "waiting")
	w.pass(50, edit)
	w.want(2, "waiting")
}

func TestAWaitThatEndsEarlySaysEvenItsNewReasons(t *testing.T) {
	w := newPipedWait(t)
	w.pass(1, func(int) { w.job.Waiting = "no room" })
	w.progress.finish(true)
	w.want(1, "no room")
}

func TestACrashLoopTakesAFewLines(t *testing.T) {
	w := newPipedWait(t)
	w.pass(40, func(second int) {
		w.job.Running, w.job.Tasks = second%2, []structs.TaskStatus{crashed(w.now)}
	})

	w.want(2, "updated")
	w.want(1, "exited with code 3")
}

func TestAStopClaimsNoMoreThanIsKnown(t *testing.T) {
	for want, test := range map[string]struct {
		state    structs.TaskState
		warnings []string
		removal  bool
	}{
		"stopped\n":                             {state: structs.TaskStopped},
		"stopped, but task 0 could not be seen": {state: structs.TaskUnknown},
		"stopped, but see the warning":          {state: structs.TaskStopped, warnings: []string{"m1 is down"}},
		"deleted, but task 0 could not be seen": {state: structs.TaskUnknown, removal: true},
		"deleted, but see the warning":          {warnings: []string{"m1 is down"}, removal: true},
	} {
		w := newPipedWait(t, test.warnings...)
		w.stop, w.removal = true, test.removal
		w.pass(1, func(int) {
			w.job.State, w.job.Rollout.State = structs.JobStopped, structs.RolloutComplete
			w.job.Tasks = []structs.TaskStatus{{State: test.state}}
		})

		if err := w.observe(update{sightings: []sighting{{id: webID}}}); err != nil {
			t.Fatal(err)
		}
		w.want(1, "default/web: "+want)
	}
}
