package reconcile

import (
	"fmt"
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

func TestACrashLoopBacksOffThroughAgentRestartsWithNoServers(t *testing.T) {
	w, web := newWorld(t), service("web", 1)
	w.desire(web)
	w.step(StreamClosed{})
	w.skip()

	for attempt, seconds := range []int{1, 2, 4, 4} {
		w.exit(web.attempt(attempt), 0)
		w.restartAgent()
		w.pass(time.Duration(seconds)*time.Second - 1)
		w.expect()
		w.pass(1)
		w.expect(fmt.Sprintf("start web/1-%d", attempt+1))
	}
	if len(w.runs) != 1 {
		t.Errorf("the supervisor keeps %d runs, want only the newest", len(w.runs))
	}

	w.connect()
	w.expect("web/1-4 is running, healthy, failures 4")
	w.pass(lastingRun)
	w.expect("web/1-4 is running, healthy")

	w.exit(web.attempt(4), 3)
	w.expect("web/1-4 is failed, failures 1")
	if report := w.reports[1]; *report.Exit.Code != 3 || !report.RetryAt.Equal(w.now.Add(time.Second)) {
		t.Errorf("report = %+v, want code 3 and a retry in a second", report)
	}

	w.desire(web.stopped())
	w.pass(time.Hour)
	w.expect("web/1-4 is stopped, failures 1, final")
}

func TestAnExitWhileTheAgentIsAwayKeepsItsCode(t *testing.T) {
	w, web := newWorld(t), service("web", 1)
	w.desire(web)
	w.exit(web.attempt(0), 1)
	w.pass(time.Second)
	w.skip()

	w.now = w.now.Add(lastingRun)
	w.exitUnseen(web.attempt(1), structs.ExitByItself, 7)
	w.restartAgent()
	w.connect()
	w.expect("web/1-1 is failed, failures 1")
	if code := *w.reports[1].Exit.Code; code != 7 {
		t.Errorf("code = %d, want 7", code)
	}
}

func TestAClockThatIsSetBackDoesNotStretchABackOff(t *testing.T) {
	w, web := newWorld(t), service("web", 1)
	w.desire(web)
	w.exit(web.attempt(0), 1)
	w.skip()

	w.now = w.now.Add(-24 * time.Hour)
	w.restartAgent()
	w.pass(time.Second)
	w.expect("start web/1-1")
}

func TestARefusedStartIsAFailure(t *testing.T) {
	w, web := newWorld(t), service("web", 1)
	w.deaf = true
	w.desire(web)
	w.deaf = false

	w.step(StartFailed{Key: web.attempt(0), Message: "port 80 is taken"})
	w.pass(time.Second)
	w.expect("start web/1-0", "web/1-0 is failed, failures 1", "start web/1-1", "web/1-1 is running, healthy, failures 1")
	if exit := w.reports[1].Exit; exit.Cause != structs.ExitStartFailed || exit.Message != "port 80 is taken" {
		t.Errorf("exit = %+v", exit)
	}
}

func TestAStartThatDiedWithItsSupervisorIsRepeated(t *testing.T) {
	w := newWorld(t)
	w.deaf = true
	w.desire(batch("sum", 1))
	w.pass(time.Second)
	w.expect("start sum/1-0", "sum/1-0 is starting")

	w.deaf = false
	w.restartSupervisor()
	w.expect("start sum/1-0", "sum/1-0 is running, healthy")
}

func TestARunThatWasGivenUpForLostIsStoppedBeforeTheNext(t *testing.T) {
	w, web := newWorld(t), service("web", 1)
	w.desire(web)
	w.skip()

	w.step(RunsListed{})
	w.expect("web/1-0 is unknown, failures 1")

	w.slow = true
	w.restartSupervisor()
	w.slow = false
	w.pass(time.Minute)
	w.finishStop(web.attempt(0))
	w.expect(
		"stop web/1-0: stopped", "web/1-0 is unknown, failures 1",
		"web/1-0 is unknown, failures 1: waits for the task's previous run to stop",
		"start web/1-1", "web/1-1 is running, healthy, failures 1",
	)
}

func TestBatchWorkRunsOnce(t *testing.T) {
	sum := batch("sum", 1)
	loseRuns := func(w *world) { clear(w.runs) }

	for story, test := range map[string]struct {
		happen func(*world)
		state  string
	}{
		"it succeeds":    {func(w *world) { w.exit(sum.attempt(0), 0) }, "succeeded"},
		"it fails":       {func(w *world) { w.exit(sum.attempt(0), 1) }, "failed"},
		"it is killed":   {func(w *world) { w.exitUnseen(sum.attempt(0), structs.ExitOutOfMemory, 0) }, "failed"},
		"it ends unseen": {func(w *world) { w.exitUnseen(sum.attempt(0), structs.ExitByItself, 0) }, "succeeded"},
		"a reboot":       {(*world).reboot, "unknown"},
		"it vanishes":    {loseRuns, "unknown"},
		"it succeeds and vanishes": {func(w *world) {
			w.exit(sum.attempt(0), 0)
			loseRuns(w)
		}, "succeeded"},
		"it succeeds before a stop": {func(w *world) {
			w.exit(sum.attempt(0), 0)
			w.set(sum.stopped())
		}, "succeeded"},
		"every record is lost": {func(w *world) {
			loseRuns(w)
			w.stored = nil
			w.set(sum)
		}, "unknown"},
	} {
		t.Run(story, func(t *testing.T) {
			w := newWorld(t)
			w.desire(sum)
			test.happen(w)
			w.skip()

			w.restartAgent()
			w.connect()
			w.restartSupervisor()
			w.pass(time.Hour)
			w.expect("sum/1-0 is " + test.state + ", final")
		})
	}
}

func TestATimeLimitCountsFromTheStartOfTheRun(t *testing.T) {
	w, sum := newWorld(t), batch("sum", 1)
	sum.spec.TimeLimit = 10 * second
	w.desire(sum)
	w.pass(9 * time.Second)
	w.restartAgent()
	w.connect()
	w.skip()

	w.pass(time.Second)
	w.expect("stop sum/1-0: ran past its time limit of 10s", "sum/1-0 is failed, final")
	if cause := w.reports[1].Exit.Cause; cause != structs.ExitTimeLimit {
		t.Errorf("cause = %s", cause)
	}
}
