package reconcile

import (
	"testing"
	"time"
)

func (t task) stoppedIn3s() task {
	t.StopDelay = 3 * second
	return t.stopped()
}

func TestASignalWaitsForTheStopDelay(t *testing.T) {
	w, web := newWorld(t), service("web", 1)
	w.desire(web)
	w.skip()

	w.desire(web.stoppedIn3s())
	w.pass(2 * time.Second)
	w.desire(web.stoppedIn3s()) // Another set does not begin the wait again.
	w.pass(time.Second - 1)
	w.expect()
	w.pass(1)
	w.expect("stop web/1-0: stopped", "web/1-0 is stopped, final")
}

func TestOnlyARunThatWasNeverHealthySkipsTheStopDelay(t *testing.T) {
	w, web := newWorld(t), checked()
	w.desire(web)
	w.probe(web.attempt(0), "")
	w.exit(web.attempt(0), 1)
	w.pass(time.Second)
	w.skip()
	w.desire(web.stoppedIn3s())
	w.expect("stop web/1-1: stopped", "unwatch web/1-1", "web/1-1 is stopped, failures 1, final")

	// Clients may still be on their way to one that has only just failed its check, and no restart cuts that short.
	w, web.spec.Checks[0].RestartAfter = newWorld(t), second
	w.desire(web)
	w.pass(quietTime)
	w.probe(web.attempt(0), "", "busy", "busy", "busy")
	w.skip()
	w.desire(web.stoppedIn3s())
	w.pass(2 * time.Second)
	w.expect()
	w.pass(time.Second)
	w.expect("stop web/1-0: stopped", "unwatch web/1-0", "web/1-0 is stopped, final")
}

func TestANewAgentWaitsTheWholeStopDelay(t *testing.T) {
	w, web := newWorld(t), service("web", 1)
	w.desire(web)
	w.desire(web.stoppedIn3s())
	w.pass(2 * time.Second)
	w.skip()

	w.restartAgent()
	w.pass(2 * time.Second)
	w.expect()
	w.pass(time.Second)
	w.expect("stop web/1-0: stopped")
}

func TestARunThatExitsInItsStopDelayIsOver(t *testing.T) {
	w, web := newWorld(t), service("web", 1)
	w.desire(web)
	w.desire(web.stoppedIn3s())
	w.skip()

	w.exit(web.attempt(0), 0)
	w.pass(time.Minute)
	w.expect("web/1-0 is stopped, final")
}
