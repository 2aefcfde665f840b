package reconcile

import (
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

func (t task) suspended() task {
	t.Suspend = true
	return t
}

func guest(t task) task {
	t.spec.Opportunistic = true
	return t
}

func TestATimeLimitStandsStillWhileARunIsSuspendedEvenAcrossAgents(t *testing.T) {
	w, work := newWorld(t), batch("work", 1)
	work.spec.TimeLimit = 10 * second
	w.desire(work)
	w.pass(4 * time.Second)
	w.skip()

	w.desire(work.suspended())
	w.expect("suspend work/1-0: true", "work/1-0 is running: is suspended")
	w.pass(time.Hour)
	w.restartAgent()
	w.pass(time.Hour)
	w.expect()

	w.desire(work)
	w.pass(6*time.Second - 1)
	w.expect("suspend work/1-0: false")
	w.pass(1)
	w.expect("stop work/1-0: ran past its time limit of 10s")
}

func TestASuspendedRunComesBackAsHealthyAsItWas(t *testing.T) {
	w, web := newWorld(t), slowStarter()
	w.desire(web)
	w.probe(web.attempt(0), "")
	w.skip()

	w.step(Pressed{Runs: []Key{web.attempt(0)}})
	w.probe(web.attempt(0), "hung", "hung", "hung")
	w.pass(time.Hour)
	w.step(Pressed{})
	w.expect("suspend web/1-0: true", "web/1-0 is running: is suspended, since the machine's other tasks need its CPU",
		"suspend web/1-0: false", "web/1-0 is running, healthy")
}

func TestNothingOfASuspendedJobStarts(t *testing.T) {
	w := newWorld(t)
	w.desire(service("web", 1).suspended())
	w.pass(time.Second)
	w.expect("web/1-0 is starting: waits for its job to be resumed")
}

func TestAnEvictedServiceIsLeftToTheServers(t *testing.T) {
	w, web := newWorld(t), guest(service("web", 1))
	w.desire(web)
	w.skip()

	w.step(w.exitUnseen(web.attempt(0), structs.ExitEvicted, 137))
	w.pass(time.Hour)
	w.expect("web/1-0 is stopped, final")
}

func TestAGuaranteedRunDoesNotWaitForAnOpportunisticOneToStop(t *testing.T) {
	w, leaving, whole := newWorld(t), guest(service("guest", 1)), service("whole", 2)
	whole.spec.Resources.CPU = 4 * structs.Core
	w.desire(leaving)
	w.skip()

	w.slow = true
	w.desire(leaving.stopped(), whole)
	w.expect("start whole/2-0", "stop guest/1-0: stopped")
}
