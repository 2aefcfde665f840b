package reconcile

import (
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

func TestAServiceStartsAndStopsWithOneReportEach(t *testing.T) {
	w, web := newWorld(t), service("web", 1)

	w.desire(web)
	w.pass(time.Hour)
	w.expect("start web/1-0", "web/1-0 is running, healthy")
	if w.stores != 1 || w.agent.Over(web.Task, 1) {
		t.Errorf("stores = %d, over = %v; want 1 and false", w.stores, w.agent.Over(web.Task, 1))
	}

	w.desire(web.stopped())
	w.expect("stop web/1-0: stopped", "web/1-0 is stopped, final")

	w.desire()
	w.expect("remove web/1")
	if !w.wake.IsZero() || !w.agent.Over(web.Task, 1) {
		t.Errorf("wake = %s, over = %v; want never and true", w.wake, w.agent.Over(web.Task, 1))
	}
}

func TestNothingStartsBeforeItsIntentIsStored(t *testing.T) {
	w := newWorld(t)

	first := w.agent.Step(w.now, Received{w.set(batch("sum", 1))})
	meanwhile := w.agent.Step(w.now)
	if first.Store == nil || !first.Store.Records[0].Launched || len(first.Start)+len(meanwhile.Start) > 0 {
		t.Fatalf("effects = %+v, then %+v; want only a store of the intent", first, meanwhile)
	}

	w.step(StoreDone{})
	w.expect("start sum/1-0", "sum/1-0 is running, healthy")
}

func TestALaggingServerIsIgnoredAlsoAfterARestart(t *testing.T) {
	w := newWorld(t)
	old := w.set()
	w.desire(service("web", 1))
	w.skip()

	w.step(Received{old})
	w.expect()

	w.restartAgent()
	w.pass(time.Second)
	w.step(StreamOpened{}, Received{old})
	w.expect("web/1-0 is running, healthy")
}

func TestAPlacementThatLeavesTheSetIsStoppedUnreported(t *testing.T) {
	w := newWorld(t)
	w.desire(service("web", 1))
	w.skip()

	w.desire()
	w.expect("stop web/1-0: stopped", "remove web/1")
}

func TestAStopIsFinalThoughNothingEverStarted(t *testing.T) {
	w := newWorld(t)
	w.desire(service("web", 1).stopped())
	w.expect("web/1-0 is stopped, final")
}

func TestAStopWaitsForTheAnswerToAStart(t *testing.T) {
	w, web := newWorld(t), service("web", 1)
	w.deaf = true
	w.desire(web)
	w.desire(web.stopped())
	w.expect("start web/1-0")

	w.deaf = false
	w.step(w.change(web.attempt(0), func(run *Run) { run.Key = web.attempt(0) }))
	w.expect("stop web/1-0: stopped", "web/1-0 is stopped, final")
}

func TestAStopThatHadNoEffectIsRepeated(t *testing.T) {
	w, web := newWorld(t), service("web", 1)
	w.desire(web)
	w.skip()

	w.deaf = true
	w.desire(web.stopped())
	w.deaf = false
	w.pass(stopRetry)
	w.expect("stop web/1-0: stopped", "web/1-0 is stopping", "stop web/1-0: stopped", "web/1-0 is stopped, final")
}

func TestWithNoStoredSetRunsAreLeftAloneAndThenAdopted(t *testing.T) {
	w, web, sum := newWorld(t), service("web", 1), batch("sum", 2)
	w.desire(web, sum, service("old", 3))
	w.exit(web.attempt(0), 1)
	w.exit(sum.attempt(0), 0)
	w.pass(time.Second)
	w.skip()

	w.stored = nil
	w.restartAgent()
	w.step(StreamOpened{})
	w.pass(time.Hour)
	w.expect()

	w.desire(web, sum)
	w.expect("stop old/3-0: stopped", "sum/2-0 is succeeded, final", "web/1-1 is running, healthy", "remove old/3")
}

func TestAnotherMachinesStoredSetIsNotUsed(t *testing.T) {
	w := newWorld(t)
	w.desire(service("web", 1))

	other := New(Config{Machine: "other", BootID: w.boot}, w.stored)
	if effects := other.Step(w.now, RunsListed{}); effects.Store != nil || len(effects.Start) > 0 {
		t.Errorf("effects = %+v, want none", effects)
	}
}

func TestARebootedMachineConfirmsFirst(t *testing.T) {
	w, web, moved := newWorld(t), service("web", 1), service("moved", 2)
	before := w.set(web)
	w.desire(web, moved)
	w.skip()

	// Neither time, another restart nor a lagging server confirms anything.
	w.reboot()
	w.pass(time.Hour)
	w.restartAgent()
	w.step(Received{before})
	w.expect()

	w.set(web)
	w.connect()
	w.expect("start web/1-1", "remove moved/2", "web/1-1 is running, healthy")

	// The confirmation lasts for the boot.
	w.restartAgent()
	w.exit(web.attempt(1), 1)
	w.pass(time.Second)
	w.expect("start web/1-2")
}

func TestAFullDiskHoldsUpOnlyFirstStarts(t *testing.T) {
	w, web, old, fresh := newWorld(t), service("web", 1), service("old", 2), batch("new", 3)
	w.desire(web, old)
	w.skip()

	w.diskFull = true
	w.desire(web, old.stopped(), fresh)
	w.exit(web.attempt(0), 1)
	w.pass(10 * time.Second)
	w.expect(
		"stop old/2-0: stopped", "old/2-0 is stopped, final",
		"web/1-0 is failed, failures 1",
		"new/3-0 is starting: the disk is full",
		"start web/1-1", "web/1-1 is running, healthy, failures 1",
	)

	// The set on disk is out of date, and must not revive the stopped task.
	w.restartAgent()
	w.pass(10 * time.Second)
	w.expect()

	w.connect()
	w.pass(time.Second)
	w.skip()
	w.diskFull = false
	w.pass(storeRetry)
	w.expect("start new/3-0", "new/3-0 is running, healthy")
}

func TestNewRunsWaitOnlyForWhatALeavingRunHolds(t *testing.T) {
	w := newWorld(t)
	old, next, port := service("web", 1), service("web", 2), service("port", 3)
	large, small := service("large", 4), service("small", 5)
	old.Ports, port.Ports = []int{80}, []int{80}
	old.spec.Resources.CPU, large.spec.Resources.CPU = 3*structs.Core, 2*structs.Core
	next.spec.Resources.CPU, port.spec.Resources.CPU = 1, 1
	w.desire(old)
	w.skip()

	w.slow = true
	w.desire()
	w.slow = false
	w.restartAgent()
	w.set(next, port, large, small)
	w.connect()
	w.pass(time.Minute)
	w.expect(
		"stop web/1-0: stopped",
		"start small/5-0", "small/5-0 is running, healthy",
		"large/4-0 is starting: waits for other tasks to stop and free their cpu",
		"port/3-0 is starting: waits for default/web[0] to stop and free port 80",
		"web/2-0 is starting: waits for the task's previous run to stop",
	)

	w.finishStop(old.attempt(0))
	w.expect(
		"start large/4-0", "start port/3-0", "start web/2-0", "remove web/1",
		"large/4-0 is running, healthy", "port/3-0 is running, healthy", "web/2-0 is running, healthy",
	)
}

func TestAnUnkillableRunIsFlaggedAndNotFinal(t *testing.T) {
	w, stuck := newWorld(t), service("stuck", 1)
	w.desire(stuck)
	w.slow = true
	w.desire(stuck.stopped())
	w.pass(time.Minute)
	w.skip()

	w.slow = false
	w.step(w.change(stuck.attempt(0), func(run *Run) { run.Unkillable = true }))
	w.desire(stuck.stopped(), service("web", 2))
	w.expect(
		"stuck/1-0 is stopping, unkillable: a process has outlived SIGKILL, and may be stuck in the kernel",
		"start web/2-0", "web/2-0 is running, healthy",
	)
}
