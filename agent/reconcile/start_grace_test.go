package reconcile

import (
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

func slowStarter() task {
	web := checked()
	web.spec.Checks[0].RestartAfter, web.spec.Checks[0].StartGrace = 10*second, 300*second
	return web
}

func (w *world) expectRestartIn(wait time.Duration, message string) {
	w.t.Helper()
	w.pass(wait - 1)
	if w.runs[checked().attempt(0)].Stopping {
		w.t.Fatalf("restarted early: %q", w.diary)
	}

	w.skip()
	w.pass(1)
	w.expect("stop web/1-0: "+message, "unwatch web/1-0", "web/1-0 is failed, failures 1")
}

func TestASlowStartGetsItsGraceAndNoMore(t *testing.T) {
	w, web := newWorld(t), slowStarter()
	w.desire(web)
	w.probe(web.attempt(0), "refused")
	w.expectRestartIn(310*time.Second, "was unhealthy for 10s after its start_grace of 5m: "+httpFailed+"refused")
}

func TestTheFirstPassEndsTheGrace(t *testing.T) {
	w, web := newWorld(t), slowStarter()
	w.desire(web)
	w.pass(time.Minute)
	w.probe(web.attempt(0), "", "hung", "hung", "hung")
	w.expectRestartIn(10*time.Second, "was unhealthy for 10s: "+httpFailed+"hung")
}

func TestANewAgentAllowsWhatIsLeftOfTheGrace(t *testing.T) {
	w, web := newWorld(t), slowStarter()
	w.desire(web)
	w.pass(100 * time.Second)

	w.restartAgent()
	w.connect()
	w.probe(web.attempt(0), "refused", "refused", "refused")
	w.expectRestartIn(210*time.Second-time.Millisecond, "was unhealthy for 10s after its start_grace of 5m: "+httpFailed+"refused")
}

func TestATaskThatIsAliveAndNotReadyIsNeverRestarted(t *testing.T) {
	w, web := newWorld(t), slowStarter()
	web.spec.Checks = append(web.spec.Checks, structs.Check{Command: []string{"ready"}, Failures: 1})
	w.desire(web)
	w.probe(web.attempt(0), "")
	w.step(Checked{Key: web.attempt(0), Check: 1})
	w.skip()

	w.step(Checked{Key: web.attempt(0), Check: 1, Failure: "no database"})
	w.pass(24 * time.Hour)
	w.expect(`web/1-0 is running: the check command "ready" failed: no database`)
}
