package reconcile

import (
	"fmt"
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

const httpFailed = `the HTTP check of "/" on port http failed: `

func checked() task {
	web := service("web", 1)
	web.spec.Checks = []structs.Check{{Port: "http", Path: "/", Failures: 3}}
	return web
}

func (w *world) probe(key Key, results ...string) {
	for _, failure := range results {
		w.step(Checked{Key: key, Failure: failure})
	}
}

func TestHealthFollowsTheChecks(t *testing.T) {
	w, web := newWorld(t), checked()
	w.desire(web)
	w.probe(web.attempt(0), "refused", "")
	w.pass(time.Minute)
	w.expect("start web/1-0", "watch web/1-0", "web/1-0 is running, healthy")

	w.probe(web.attempt(0), "status 500", "status 500", "", "status 500", "status 500")
	w.expect()
	w.probe(web.attempt(0), "status 500")
	w.expect("web/1-0 is running: " + httpFailed + "status 500")
	w.probe(web.attempt(0), "")
	w.expect("web/1-0 is running, healthy")

	w.desire()
	w.expect("stop web/1-0: stopped", "unwatch web/1-0", "remove web/1")
}

func TestEveryCheckMustPass(t *testing.T) {
	w, web := newWorld(t), checked()
	web.spec.Checks = append(web.spec.Checks, structs.Check{Command: []string{"ready"}, Failures: 1})
	w.desire(web)
	w.skip()

	w.probe(web.attempt(0), "")
	w.pass(time.Second)
	w.step(Checked{Key: web.attempt(0), Check: 1})
	w.expect(`web/1-0 is running: the check command "ready" has not passed yet`, "web/1-0 is running, healthy")
}

func TestAReasonThatChangesWithEveryProbeCostsFewReports(t *testing.T) {
	w, web := newWorld(t), checked()
	w.desire(web)

	for i := range 3600 {
		w.probe(web.attempt(0), fmt.Sprint("lag ", i))
		w.pass(time.Second)
	}
	if note := w.reports[1].Note; w.messages > 15 || note != httpFailed+"lag 2048" {
		t.Errorf("%d reports in an hour, the last with %q", w.messages, note)
	}
}

func TestRestartAfterEndsARunThatStaysUnhealthy(t *testing.T) {
	w, web := newWorld(t), checked()
	web.spec.Checks[0].RestartAfter = 10 * second
	w.desire(web)
	w.probe(web.attempt(0), "refused")
	w.pass(9 * time.Second)
	w.skip()

	w.pass(2 * time.Second)
	w.expect(
		"stop web/1-0: was unhealthy for 10s: "+httpFailed+"refused", "unwatch web/1-0",
		"web/1-0 is failed, failures 1", "start web/1-1", "watch web/1-1",
	)
	if cause := w.reports[1].Exit.Cause; cause != structs.ExitCheckFailed {
		t.Errorf("cause = %s", cause)
	}

	// A late result says nothing of the next run.
	w.probe(web.attempt(0), "")
	w.expect()
}

func TestRunsThatNeverGetHealthyAddUpHoweverLongTheyLast(t *testing.T) {
	w, web := newWorld(t), checked()
	web.spec.Checks[0].RestartAfter = 120 * second
	w.desire(web)

	for range 3 * 125 {
		w.pass(time.Second)
	}
	if got := w.reports[1].Failures; got != 3 {
		t.Errorf("failures = %d", got)
	}
}

func TestAnAgentRestartDoesNotMakeARunUnhealthy(t *testing.T) {
	w, web := newWorld(t), checked()
	web.spec.Checks[0].RestartAfter = 10 * second
	w.desire(web)
	w.probe(web.attempt(0), "")
	w.pass(time.Hour)
	w.skip()

	w.restartAgent()
	w.connect()
	w.probe(web.attempt(0), "status 500", "status 500")
	w.pass(time.Minute)
	w.expect("watch web/1-0")
	w.probe(web.attempt(0), "")
	w.expect("web/1-0 is running, healthy")

	w.restartAgent()
	w.connect()
	w.probe(web.attempt(0), "refused", "refused", "refused")
	w.expect("watch web/1-0", "web/1-0 is running: "+httpFailed+"refused")
}

func TestAStopNeedsNoSpec(t *testing.T) {
	w, web := newWorld(t), checked()
	w.desire(web)
	w.skip()

	w.set(web.stopped()).Specs = nil
	w.connect()
	w.expect("stop web/1-0: stopped", "unwatch web/1-0", "web/1-0 is stopped, final")
}
