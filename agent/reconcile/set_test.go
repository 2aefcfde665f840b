package reconcile

import (
	"testing"

	"github.com/twine/twine/api/peer"
)

// fleetSet makes the fleet jobs' set at the index, and leaves the owner's as it is.
func (w *world) fleetSet(index uint64, tasks ...task) Received {
	owned := w.desired
	desired := w.set(tasks...)
	desired.Fleet, desired.Stamp, w.desired = true, peer.Stamp{Index: index}, owned
	return Received{desired}
}

// grant makes the set of the machine's owner at the epoch.
func (w *world) grant(epoch uint64, tasks ...task) Received {
	desired := w.set(tasks...)
	desired.Stamp.GrantEpoch = epoch
	return Received{desired}
}

func TestHandOffsLeaveFleetTasksRunning(t *testing.T) {
	w := newWorld(t)
	monitor := service("monitor", 1)

	w.step(w.fleetSet(50, monitor))
	w.expect("start monitor/1-0", "monitor/1-0 is running, healthy")

	w.step(w.grant(1, service("web", 2)))
	w.step(w.grant(2))
	w.expect("start web/2-0", "web/2-0 is running, healthy", "stop web/2-0: stopped", "remove web/2")

	// Its stamps are its own: lower than the owner's, and still in order.
	w.step(w.fleetSet(49))
	w.expect()
	w.step(w.fleetSet(51, monitor.stopped()))
	w.expect("stop monitor/1-0: stopped", "monitor/1-0 is stopped, final")
}

func TestEachSetIsReportedApart(t *testing.T) {
	w := newWorld(t)
	w.step(w.fleetSet(1, service("monitor", 1)), w.grant(1, service("web", 2)))

	fleet, owned := w.fleetSet(2, service("monitor", 1)), w.grant(1, service("web", 2))
	fleet.Desired.Returns++
	w.skip()
	w.step(fleet, owned)
	w.expect("monitor/1-0 is running, healthy")

	if !w.asFleet[1] || w.asFleet[2] {
		t.Errorf("reported as of the fleet jobs: %v", w.asFleet)
	}
}

func TestOneSetSaysNothingOfTheOthersRuns(t *testing.T) {
	for _, fleetFirst := range []bool{false, true} {
		w := newWorld(t)
		w.step(w.fleetSet(1, service("monitor", 1)), w.grant(1, service("web", 2)))
		w.skip()

		w.stored = nil
		w.restartAgent()
		sets, jobs := []Received{w.grant(2), w.fleetSet(2)}, []string{"web/2", "monitor/1"}
		if fleetFirst {
			sets[0], sets[1], jobs[0], jobs[1] = sets[1], sets[0], jobs[1], jobs[0]
		}

		for i, empty := range sets {
			w.step(empty)
			w.expect("stop "+jobs[i]+"-0: stopped", "remove "+jobs[i])
		}
	}
}

func TestEachSetIsConfirmedOnItsOwnAfterAReboot(t *testing.T) {
	w := newWorld(t)
	monitor, web := service("monitor", 1), service("web", 2)
	w.step(w.fleetSet(1, monitor), w.grant(1, web))
	w.skip()

	w.reboot()
	w.step(w.grant(1, web))
	w.restartAgent()
	w.expect("start web/2-1")

	w.step(w.fleetSet(1, monitor))
	w.expect("start monitor/1-1")
}

func TestANewOwnersTaskWaitsForEveryRunOfAnEarlierGrant(t *testing.T) {
	const waits = "db/3-0 is starting: waits for default/web[0] to stop, which is left from before the machine changed hands"

	w := newWorld(t)
	monitor, web, db := service("monitor", 1), service("web", 2), service("db", 3)
	w.step(w.grant(1, web))
	w.skip()

	w.slow = true
	w.step(w.grant(3, db))
	w.pass(quietTime)
	w.expect("stop web/2-0: stopped", waits)

	w.slow = false
	w.step(w.fleetSet(1, monitor))
	w.expect("start monitor/1-0", "monitor/1-0 is running, healthy")

	for _, stored := range []*Stored{w.stored, nil} {
		w.stored = stored
		w.restartAgent()
		w.connect()
		w.pass(quietTime)
		w.expect(waits)
	}

	w.finishStop(web.attempt(0))
	w.expect("start db/3-0", "remove web/2", "db/3-0 is running, healthy")
}

func TestOnlyAnEarlierOwnersRunsFence(t *testing.T) {
	w := newWorld(t)
	w.step(w.fleetSet(1, service("monitor", 1)), w.grant(1, service("web", 2)))
	w.skip()

	w.slow = true
	w.step(w.fleetSet(2), w.grant(1, service("db", 3)))
	w.expect("start db/3-0", "stop monitor/1-0: stopped", "stop web/2-0: stopped")
}
