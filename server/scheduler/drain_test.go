package scheduler_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

func named(names ...string) structs.MachineSelector { return structs.MachineSelector{Names: names} }

func cordon(w *pooltest.World, names ...string) {
	w.T.Helper()
	w.Root.Do(&root.CordonMachines{Request: structs.CordonMachinesRequest{MachineSelector: named(names...), Reason: "fan"}}, nil)
	w.Settle()
}

func draining(deadline time.Duration, names ...string) *root.DrainMachines {
	request := structs.DrainMachinesRequest{Deadline: new(structs.Duration(deadline))}
	if request.Names = names; deadline < 0 {
		request.Deadline, request.NoDeadline = nil, true
	}
	return &root.DrainMachines{Request: request}
}

// drain has no deadline if that is below 0.
func drain(w *pooltest.World, deadline time.Duration, names ...string) {
	w.T.Helper()
	w.Root.Do(draining(deadline, names...), nil)
	w.Settle()
}

func undrain(w *pooltest.World, names ...string) {
	w.T.Helper()
	w.Root.Do(&root.UndrainMachines{Selector: named(names...)}, nil)
	w.Settle()
}

func expectForced(w *pooltest.World, want int) {
	w.T.Helper()
	if got := w.CountEvents("default", "task.forced"); got != want {
		w.T.Fatalf("%d tasks were forced, want %d: %s", got, want, w)
	}
}

// expectKept compares what keeps the job's first task on the machine.
func expectKept(w *pooltest.World, machine, job, want string) {
	w.T.Helper()
	standing := replica.Standing{Record: w.Root.State().Machines.Named(machine)}
	standing.Entitlement, standing.Held = w.Shard.State().Machine(machine)
	status := view.MachineStatus(standing)
	view.ExplainDrain(w.Root.State(), standing, &status)

	for _, task := range status.Tasks {
		if task.Job == job && status.State == structs.MachineDraining && !status.Drained && strings.Contains(task.BlockedBy, want) {
			return
		}
	}
	w.T.Fatalf("nothing of %s is kept by %q: %+v", job, want, status)
}

func TestACordonedMachineKeepsItsTasksAndTakesNoNewOnes(t *testing.T) {
	w := pool(t, "a", "b")
	w.Run(pooltest.Service("web", 1, 1))
	cordon(w, "a", "b")

	w.Scale("web", 2)
	w.Wait(time.Hour)
	w.Expect("a:default?[web] b:")
	expectWaiting(w, "web", "2 machines are cordoned (fan)")

	undrain(w, "a")
	w.Expect("a:default?[web web] b:")
}

func TestSystemJobsGoOnServingACordonedMachine(t *testing.T) {
	w := pool(t, "a")
	w.Run(pooltest.Service("web", 1, 1))
	cordon(w, "a")

	logs := system("logs", 1)
	w.Run(logs)
	logs.Command = []string{"v2"}
	w.Run(logs)

	w.Expect("a:default?[logs web]")
	if job := w.Job("logs"); job.Rollout.State != structs.RolloutComplete || job.Task(0).Version != 2 {
		t.Errorf("the rollout is %+v", job.Rollout)
	}
}

func TestACordonedLoanIsNotRecalled(t *testing.T) {
	w := pool(t, "a")
	w.Slow["web"] = true
	w.Apply(pooltest.Machines("one", 1))
	w.Run(pooltest.Service("web", 2, 1))
	w.Run(pooltest.Service("one/db", 1, 4))
	w.Expect("a:default?>one[web! web!]")

	cordon(w, "a")
	w.Wait(time.Hour)
	w.Expect("a:default?[web! web]")
}

func TestADrainKeepsTheBudgetTogetherWithAnUpdateThroughElections(t *testing.T) {
	w := pool(t, "a", "b", "c")
	web := pooltest.Service("web", 6, 2)
	w.Run(web)
	w.Join("", "d", "e")

	web.Command = []string{"v2"}
	w.Submit(web)
	w.Root.Do(draining(time.Hour, "a", "b"), nil)

	for range 30 {
		for w.Elect(); w.Step(); {
			if healthy := w.Job("web").Tally.Healthy; healthy < 5 {
				t.Fatalf("%d tasks are healthy: %s", healthy, w)
			}
		}
		w.Wait(time.Second)
	}

	if got := w.String(); !strings.HasPrefix(got, "a: b: ") || w.Job("web").Rollout.State != structs.RolloutComplete {
		t.Errorf("%s, with the rollout %+v", got, w.Job("web").Rollout)
	}
	expectForced(w, 0)
}

func TestADrainWaitsForRoomUntilItsDeadline(t *testing.T) {
	w := pool(t, "a")
	w.Run(pooltest.Service("web", 2, 1))
	drain(w, time.Minute, "a")

	w.Wait(time.Minute - time.Second)
	w.Elect()
	w.Expect("a:default?[web! web!]")
	expectKept(w, "a", "web", "no other machine has room for its replacement (1 machine is draining)")
	expectForced(w, 0)

	w.Wait(time.Second)
	w.Expect("a:")
	expectForced(w, 2)
	expectWaiting(w, "web", "1 machine is cordoned")

	undrain(w, "a")
	w.ExpectPlaced("web", 2)
}

func TestADrainWithNoDeadlineGoesOnWhenAMachineJoins(t *testing.T) {
	w := pool(t, "a")
	w.Run(pooltest.Service("web", 2, 1))
	drain(w, -1, "a")
	w.Wait(24 * time.Hour)
	w.Expect("a:default?[web! web!]")

	w.Join("", "b")
	w.Settle()
	expectKept(w, "a", "web", "min_healthy")
	w.Wait(5 * time.Second)
	w.Expect("a: b:default?[web web]")
	expectForced(w, 0)
}

func TestADrainThatWaitsCanBeEndedOrForced(t *testing.T) {
	w := pool(t, "a")
	w.Run(pooltest.Service("web", 2, 1))
	drain(w, time.Minute, "a")
	undrain(w, "a")
	w.Wait(time.Hour)
	w.Expect("a:default?[web web]")

	drain(w, time.Minute, "a")
	drain(w, -1, "a")
	w.Wait(time.Hour)
	w.Expect("a:default?[web! web!]")

	drain(w, 0, "a")
	w.Expect("a:")
	expectForced(w, 2)
}

func TestTwoJobsDoNotCountOnTheSameRoom(t *testing.T) {
	for _, elect := range []bool{false, true} {
		w := pool(t, "a")
		w.Run(pooltest.Service("one", 1, 2))
		w.Run(pooltest.Service("two", 1, 2))
		w.Join("", "b")
		w.Run(pooltest.Service("rest", 1, 2))

		w.Slow["one"], w.Slow["two"] = true, true
		cordon(w, "b")
		drain(w, -1, "a")
		undrain(w, "b")
		if elect {
			w.Elect()
		}

		w.Wait(time.Minute)
		if stopping := w.Job("one").Tally.Drained + w.Job("two").Tally.Drained; stopping != 1 {
			t.Fatalf("%d tasks are stopping: %s", stopping, w)
		}

		clear(w.Slow)
		w.Wait(time.Minute)
		w.ExpectPlaced("one", 1)
		w.ExpectPlaced("two", 1)
	}
}

func TestAJobThatIsStoppingTasksTakesNoRoomThatIsOwedToAnother(t *testing.T) {
	w := pool(t)
	w.JoinAs("", func(facts *structs.Facts) { facts.Capacity.CPU *= 2 }, "a")
	one, two := pooltest.Service("one", 2, 2), pooltest.Service("two", 1, 2)
	one.Disruption.MaxUnavailable, two.Priority = structs.Budget{Number: 2}, new(60)
	w.Run(one)
	w.Run(two)
	w.Join("", "b")

	w.Slow["one"], w.Slow["two"] = true, true
	drain(w, -1, "a")
	one.Priority = new(70)
	w.Run(one)
	w.Wait(time.Minute)
	if stopping := w.Job("one").Tally.Drained + w.Job("two").Tally.Drained; stopping != 2 {
		t.Fatalf("%d tasks are stopping, with room for 2: %s", stopping, w)
	}
}

func TestADrainingMachineLeavesRoomInItsOwnersQuota(t *testing.T) {
	for _, quota := range []structs.Entitlement{pooltest.Machines("one", 1), pooltest.Cores("one", 4)} {
		w := pool(t, "a", "b")
		w.Twice = true
		w.Apply(quota)
		w.Run(pooltest.Service("one/web", 1, 2))
		w.Run(pooltest.Service("one/db", 2, 1))
		w.Expect("a:one[db db web] b:")

		drain(w, -1, "a")
		w.Wait(5 * time.Second)
		w.Expect("a: b:one[db db web]")
	}
}

func TestADrainRecallsALoanForTheReplacement(t *testing.T) {
	w := pool(t, "a", "b")
	w.Apply(pooltest.Machines("one", 1))
	w.Run(pooltest.Service("one/web", 1, 4))
	w.Run(pooltest.Batch("spare", 1, 4))

	drain(w, -1, "a")
	w.Wait(5 * time.Second)
	w.Expect("a: b:one[web]")
}

func TestADrainKeepsAHardSpread(t *testing.T) {
	w := pool(t)
	w.Join("rack=r1", "a")
	w.Join("rack=r2", "b", "c")
	web := pooltest.Service("web", 2, 1)
	web.Spread = []structs.Spread{{By: "rack", MaxPer: 1}}
	w.Run(web)

	drain(w, -1, "a")
	w.Wait(time.Minute)
	expectKept(w, "a", "web", "limit of 1 per rack")

	w.Join("rack=r1", "d")
	w.Wait(time.Second)
	w.Expect("a: b:default?[web] c: d:default?[web]")
}

func TestADrainMovesTheOldVersionWhileARolloutIsHalted(t *testing.T) {
	w := pool(t, "a")
	w.Run(pooltest.Service("web", 2, 1))
	w.Run(pooltest.Service("web", 2, 5))
	w.Join("", "b")

	drain(w, -1, "a")
	w.Wait(5 * time.Second)
	w.Expect("a: b:default?[web! web!]")
}

func TestBatchTasksMayFinishAndSystemTasksGoLast(t *testing.T) {
	w := pool(t, "a")
	w.Run(system("logs", 1))
	w.Run(pooltest.Batch("crunch", 2, 1))
	w.Join("", "b")

	drain(w, time.Minute, "a")
	w.Wait(30 * time.Second)
	w.Finish("crunch", 0, 0)
	w.Expect("a:default?[crunch! logs] b:")
	expectKept(w, "a", "crunch", "may finish")
	expectKept(w, "a", "logs", "goes last")

	w.Slow["logs"] = true
	w.Wait(30 * time.Second)
	w.Expect("a:default?[logs!] b:default?[crunch logs]")
	expectKept(w, "a", "logs", "it is stopping")
	expectForced(w, 1)
	if job := w.Job("crunch"); job.Tally.Succeeded != 1 || job.Task(1).Failures != 0 {
		t.Errorf("the stop counted as a failure, or the finished task runs again: %+v", job.Tally)
	}

	clear(w.Slow)
	w.Settle()
	w.Expect("a: b:default?[crunch logs]")
}

func TestARemovedMachineIsReleasedFirstAndLeavesNoTrace(t *testing.T) {
	w := pool(t, "a")
	w.Twice = true
	w.Run(system("logs", 1))
	w.Run(pooltest.Service("web", 2, 1))
	w.Judge("a", true)

	w.Root.Do(&root.RemoveMachines{Selector: named("a")}, nil)
	w.RootAway = true
	w.Settle()
	if w.Root.State().Machines.Get("a") == nil {
		t.Fatal("root did not wait for the shard's release")
	}

	w.RootAway = false
	w.Elect()
	w.Wait(time.Second)
	w.Expect("")
	w.ExpectPlaced("web", 0)
	if owner := w.Shard.State().Entitlement("default"); owner.Released("a") != nil || owner.MachineCount() != 0 {
		t.Error("the shard still knows the machine")
	}

	w.Join("", "b")
	w.Wait(time.Second)
	w.Expect("b:default?[logs web web]")
}

func TestARemovedFreeMachineIsNeverPlannedOn(t *testing.T) {
	w := pool(t, "a", "b")
	w.Run(pooltest.Service("web", 1, 4))
	w.Root.Do(draining(0, "b"), nil)
	w.Root.Do(&root.RemoveMachines{Selector: named("b")}, nil)

	w.Scale("web", 2)
	w.Expect("a:default?[web]")
}
