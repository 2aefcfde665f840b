package scheduler_test

import (
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/scheduler"
	"github.com/twine/twine/structs"
)

func v2(job structs.Job) structs.Job {
	job.Command = []string{"v2"}
	return job
}

func reportOf(w *pooltest.World, name string, index int, run shard.Run) shard.Report {
	id, task := pooltest.ID(name), w.Job(name).Task(index)
	run.Sequence = task.Placement.Run.Sequence + 1
	ref := structs.TaskID{Entitlement: id.Entitlement, Job: id.Name, Index: index}
	return shard.Report{Machine: task.Placement.Machine, Task: ref, Placement: task.Placement.ID, Run: run, Final: task.Stopping()}
}

func TestAnUpdateKeepsItsRoomFromABatchBacklog(t *testing.T) {
	w := pool(t, "a")
	w.Apply(pooltest.Machines("team", 1))
	web := pooltest.Service("team/web", 2, 1)
	w.Run(web)
	w.Run(pooltest.Batch("team/etl", 50, 1))
	w.Slow["web"] = true
	w.Run(v2(web))

	// Any news of the batch job arrives together with the exit.
	w.Shard.Do(&shard.RecordReports{Reports: []shard.Report{
		reportOf(w, "team/etl", 0, shard.Run{State: structs.TaskRunning, Healthy: true}),
		reportOf(w, "team/web", 0, shard.Run{State: structs.TaskStopped, Exit: &structs.Exit{Cause: structs.ExitStopped}}),
	}}, nil)
	w.Slow["web"] = false
	w.Settle()
	for i := range 20 {
		w.Finish("team/etl", 0, i)
		w.Wait(time.Minute)
	}
	w.ExpectPlaced("team/web", 2)
}

func TestAnUpdateKeepsItsRoomFromAKeeper(t *testing.T) {
	w := pool(t, "a")
	w.Apply(pooltest.Machines("team", 2))
	web := pooltest.Service("team/web", 1, 4)
	w.Run(web)
	w.Join("east/dc1", "b")
	w.Run(pooltest.Service("guest", 2, 4))
	w.Run(pooltest.Batch("team/etl", 50, 4))
	w.Run(v2(web))
	w.ExpectPlaced("team/web", 1)
}

func TestAKeeperDoesNotOutrankAHigherPriority(t *testing.T) {
	w := pool(t, "a")
	w.Apply(pooltest.Machines("team", 1))
	w.Run(pooltest.Service("guest", 2, 4))
	w.Run(ranked(pooltest.Service("team/low", 2, 4), 10))
	w.Run(ranked(pooltest.Service("team/db", 1, 4), 90))
	w.Wait(11 * time.Minute)
	w.ExpectPlaced("team/db", 1)
}

func TestACrashDoesNotGiveTheMachineToABorrower(t *testing.T) {
	w := pool(t, "a")
	w.Apply(pooltest.Machines("team", 1))
	w.Run(pooltest.Service("team/db", 1, 4))
	w.Run(pooltest.Service("guest", 2, 4))

	crashed := shard.Run{State: structs.TaskFailed, Failures: 100, Exit: &structs.Exit{Cause: structs.ExitByItself, Code: new(1)}}
	w.Shard.Do(&shard.RecordReports{Reports: []shard.Report{reportOf(w, "team/db", 0, crashed)}}, nil)
	w.Wait(9 * time.Minute)
	w.ExpectPlaced("team/db", 1)
}

func TestABatchRetryDoesNotGiveTheMachineToABorrower(t *testing.T) {
	w := pool(t, "a")
	w.Apply(pooltest.Machines("team", 1))
	job := pooltest.Batch("team/etl", 1, 4)
	job.Retries = new(3)
	w.Run(job)
	w.Run(pooltest.Service("guest", 2, 4))
	w.Finish("team/etl", 1, 0)
	w.Wait(9 * time.Minute)
	w.ExpectPlaced("team/etl", 1)
}

func TestAFreeMachineEndsARecall(t *testing.T) {
	w := pool(t, "a")
	pinned := structs.Entitlement{Name: "guest", Datacenters: []string{"dc1"}}
	w.Apply(pinned, pooltest.Machines("team", 1))
	w.Run(pooltest.Service("guest/web", 2, 4))
	w.Run(pooltest.Service("team/db", 1, 4))
	w.Join("east/dc2", "b")
	w.Wait(9 * time.Minute)
	w.Expect("a:guest?[web] b:team[db]")
}

func TestATaskThatNeverExitsDoesNotHoldAPromiseUp(t *testing.T) {
	w := pool(t, "a")
	w.Run(pooltest.Batch("stuck", 1, 4))
	w.Slow["stuck"] = true
	w.Apply(pooltest.Machines("team", 1))
	w.Run(pooltest.Service("team/db", 1, 4))
	w.Join("east/dc1", "b")
	w.Wait(24 * time.Hour)
	w.ExpectPlaced("team/db", 1)
}

func TestAnIdleMachineOfTheWrongKindMakesWay(t *testing.T) {
	w := pool(t, "a")
	team := pooltest.Machines("team", 1)
	team.IdleTimeout = new(structs.Duration(time.Hour))
	w.Apply(team)
	w.Run(pooltest.Service("team/web", 1, 1))
	w.Scale("team/web", 0)
	w.JoinAs("east/dc1", func(f *structs.Facts) { f.Capacity.CPU = 16 * structs.Core }, "b")
	w.Run(pooltest.Service("team/db", 1, 8))
	w.Wait(50 * time.Minute)
	w.ExpectPlaced("team/db", 1)
}

func TestAVictimThatMayBorrowIsNotKilledForQuota(t *testing.T) {
	w := pool(t, "a")
	w.Apply(pooltest.Cores("team", 2))
	w.Run(ranked(borrowing(pooltest.Batch("team/etl", 1, 2)), 10))
	before := w.Job("team/etl").Task(0).Placement.ID
	w.Run(pooltest.Service("team/web", 1, 1))
	if w.Job("team/etl").Task(0).Placement.ID != before {
		t.Errorf("etl was killed and started again: %s", w)
	}
}

func TestShrinkingMachinesStopsTheLeastImportant(t *testing.T) {
	w := pool(t, "a", "b")
	w.Apply(pooltest.Machines("team", 2))
	w.Run(ranked(pooltest.Service("team/db", 1, 4), 90))
	w.Run(ranked(pooltest.Batch("team/etl", 4, 1), 10))
	before := w.Job("team/db").Task(0).Placement.ID
	w.Apply(pooltest.Machines("team", 1))
	w.Wait(time.Minute)
	if w.Job("team/db").Task(0).Placement.ID != before {
		t.Errorf("db was stopped, and so was all of etl: %s", w)
	}
}

func TestAChildWithinItsQuotaIsNotRecalled(t *testing.T) {
	w := pool(t, "a", "b")
	w.Apply(childOf("default", pooltest.Cores("ads", 4)), pooltest.Machines("owner", 1))
	w.Run(pooltest.Batch("filler", 1, 4))
	w.Run(pooltest.Service("ads/db", 1, 4))
	before := w.Job("ads/db").Task(0).Placement.ID
	w.Run(pooltest.Service("owner/web", 1, 4))
	w.Wait(time.Minute)
	if w.Job("ads/db").Task(0).Placement.ID != before {
		t.Errorf("the promised db was stopped, and the filler too: %s", w)
	}
}

func TestScalingAGangUpDoesNotKillIt(t *testing.T) {
	w := pool(t, "a", "b")
	w.Run(gang(pooltest.Batch("train", 2, 4)))
	w.Scale("train", 3)
	w.Wait(time.Minute)
	w.ExpectPlaced("train", 2)
}

func TestAGangIsNotStarvedUnderAQuotaOfCores(t *testing.T) {
	w := pool(t, "a", "b")
	w.Apply(pooltest.Cores("team", 8))
	w.Run(pooltest.Batch("team/stream", 100, 2))
	w.Run(gang(pooltest.Batch("team/train", 2, 4)))
	for i := range 4 {
		w.Finish("team/stream", 0, i)
		w.Wait(2 * time.Second)
	}
	w.ExpectPlaced("team/train", 2)
}

func TestAGangThatPreemptsAndRecallsIsPlaced(t *testing.T) {
	w := pool(t, "a", "b")
	w.Apply(pooltest.Machines("team", 2))
	w.Run(ranked(pooltest.Batch("team/low", 1, 4), 10))
	w.Run(pooltest.Service("guest", 2, 4))
	w.Run(gang(pooltest.Batch("team/train", 2, 4)))
	w.Wait(5 * time.Minute)
	w.Elect()
	w.Wait(5*time.Minute + 5*time.Second)
	w.ExpectPlaced("team/train", 2)
}

func TestARemovedWaiterDoesNotPanic(t *testing.T) {
	w := pool(t, "a")
	w.Apply(pooltest.Machines("team", 1))
	w.Root.Do(&root.ClaimMachines{Claims: []root.Claim{{Entitlement: "team", SetNeeds: true, Needs: []root.Need{{}}}}}, nil)
	if step := removeUnnoticed(w); step != (scheduler.Step{}) {
		t.Errorf("got %+v", step)
	}
}

// removeUnnoticed removes the waiter between the loop's Take and its view.
func removeUnnoticed(w *pooltest.World) scheduler.Step {
	core, now := scheduler.New(scheduler.Lane{}), w.Shard.Now
	view := func() scheduler.View {
		return scheduler.View{Shard: w.Shard.State(), Root: w.Root.State(), Reachable: true}
	}
	core.Notice(view(), fsm.Changes{Everything: true}, fsm.Changes{Everything: true}, now)
	w.Root.Do(&root.RemoveEntitlement{Name: "team", Revision: w.Root.State().Entitlement("team").Revision}, nil)
	core.Notice(view(), fsm.Changes{}, fsm.Changes{}, now)
	return core.Next(view(), now)
}

func TestALostTaskComesBeforeABatchBacklog(t *testing.T) {
	w := pool(t, "a", "b", "c")
	w.Apply(pooltest.Machines("team", 2))
	w.Run(pooltest.Service("team/web", 1, 4))
	w.Run(pooltest.Batch("team/etl", 50, 1))
	w.RootAway = true // The scheduler hears of the loss before root does.
	w.Judge("a", true)
	w.RootAway = false
	w.Wait(time.Minute)
	w.Judge("a", false)
	w.Wait(time.Minute)
	w.ExpectPlaced("team/web", 1)
}

func TestARolloutOutlastsTheRecallThatItWaitsFor(t *testing.T) {
	w := pool(t, "a")
	w.Apply(pooltest.Machines("team", 1))
	w.Run(pooltest.Service("guest", 2, 4))
	w.Run(pooltest.Service("team/db", 1, 4))
	w.Wait(11 * time.Minute)
	if halts := w.CountEvents("team", "rollout.halted"); halts > 0 {
		t.Errorf("the rollout halted a second before its machine came: %s", w)
	}
}
