package lease_test

import (
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/server/lease"
	"github.com/twine/twine/structs"
)

// wait is a lease of 100 s with its margins.
const wait = 102 * time.Second

// world has a task with such a lease on machine a, whose agent holds it.
type world struct {
	*shardtest.World

	keeper *lease.Keeper
}

func newWorld(t *testing.T) *world {
	w := &world{World: shardtest.New(t, "a", "b")}
	w.run("db", 100*time.Second)
	w.elect()
	w.expectRenewal("agent", true)
	return w
}

func (w *world) run(name string, length time.Duration) {
	job := shardtest.Service(name, 1)
	job.Lease = structs.Duration(length)
	w.Submit(job)
	w.Place(name, 0, "a")
}

func (w *world) elect() { w.keeper = lease.NewKeeper(w.Now) }

func (w *world) expectRenewal(holder string, want bool) {
	w.T.Helper()
	placements, pass := w.keeper.Renew(w.State(), "a", holder, w.Now)
	if pass != nil {
		w.Do(pass, nil)
		placements, _ = w.keeper.Renew(w.State(), "a", holder, w.Now)
	}
	if got := len(placements) > 0; got != want {
		w.T.Fatalf("whether %s renews is %v", holder, got)
	}
}

// expectReplaced sweeps, and tries to place a job's task on the other machine.
func (w *world) expectReplaced(name string, want bool) {
	w.T.Helper()
	if ended := w.keeper.Sweep(w.State(), w.Now); ended != nil {
		w.Do(ended, nil)
	}

	target := shard.Target{Placement: w.Job(name).Task(0).Placement.ID}
	w.Plan(name, shard.JobPlan{Queue: []shard.Queuing{{Target: target, Cause: structs.CauseLost}}})
	if w.Place(name, 0, "b") != want {
		w.T.Fatalf("whether %s is replaced is %v", name, !want)
	}
}

func (w *world) down() { w.Judge(fsm.Verdict{Machine: "a", Down: true}) }

func TestEachTaskIsReplacedOnceItsOwnLeaseHasPassedSinceTheLastRenewal(t *testing.T) {
	w := newWorld(t)
	w.run("short", 10*time.Second)
	w.Pass(time.Minute)
	w.expectRenewal("agent", true)

	w.down()
	w.expectRenewal("agent", false)
	w.Pass(wait - time.Millisecond)
	w.expectReplaced("short", true)
	w.expectReplaced("db", false)
	w.Pass(time.Millisecond)
	w.expectReplaced("db", true)
}

func TestANewLeaderWaitsAFullLease(t *testing.T) {
	w := newWorld(t)
	w.down()
	w.Pass(time.Hour)

	w.elect()
	w.Pass(wait - time.Millisecond)
	w.expectReplaced("db", false)
	w.Pass(time.Millisecond)
	w.expectReplaced("db", true)
}

func TestAnEndOfLeasesDoesNotOutlastTheMachinesReturn(t *testing.T) {
	w := newWorld(t)
	w.down()
	w.Pass(wait)
	ended := w.keeper.Sweep(w.State(), w.Now)
	w.Do(ended, nil)

	w.Judge(fsm.Verdict{Machine: "a"})
	w.expectRenewal("agent", true)
	w.down()
	w.Do(ended, nil)
	w.expectReplaced("db", false)
}

func TestAStoppedJobKeepsItsDeadMachineUntilTheLeaseHasEnded(t *testing.T) {
	w := newWorld(t)
	w.down()
	w.Do(&shard.StopJob{Job: shardtest.ID("db")}, nil)

	released := func() bool {
		target := shard.Target{Placement: w.Job("db").Task(0).Placement.ID}
		w.Plan("db", shard.JobPlan{Queue: []shard.Queuing{{Target: target, Cause: structs.CauseStop}}, Drop: []shard.Target{target}})
		w.Do(&shard.Plan{Returns: []shard.Return{{Entitlement: structs.DefaultEntitlement, Machines: []string{"a"}}}}, nil)
		return w.Entitlement().Machine("a") == nil
	}
	if released() {
		t.Fatal("the machine was released within the lease")
	}

	w.Pass(wait)
	if w.Do(w.keeper.Sweep(w.State(), w.Now), nil); !released() {
		t.Fatal("the machine was not released after the lease")
	}
}

func TestACopyOfAMachineWaitsForTheOriginalsLease(t *testing.T) {
	w := newWorld(t)
	w.Pass(wait - time.Millisecond)
	w.expectRenewal("copy", false)

	w.elect()
	w.Pass(time.Second)
	w.expectRenewal("copy", false)
	w.Pass(wait)

	// While the command is on its way, the original must not slip in another renewal.
	_, pass := w.keeper.Renew(w.State(), "a", "copy", w.Now)
	if placements, _ := w.keeper.Renew(w.State(), "a", "agent", w.Now); pass == nil || len(placements) > 0 {
		t.Fatalf("the copy got the command %+v, and the original %v", pass, placements)
	}
	w.Do(pass, nil)
	w.expectRenewal("copy", true)
	w.expectRenewal("agent", false)
}

// The shard that it came from may have renewed its leases until it was frozen.
func TestALeaderWaitsAFullLeaseAfterAnEntitlementArrives(t *testing.T) {
	w := newWorld(t)
	w.elect()
	w.Pass(time.Hour)

	w.Judge(fsm.Verdict{Machine: "a", Down: true})
	arrived := w.Entitlement().Terms
	arrived.Epoch++
	w.Do(&shard.Adopt{Entitlement: "default", Terms: &arrived}, nil)
	w.expectReplaced("db", false)

	w.Pass(wait)
	w.expectReplaced("db", true)
}
