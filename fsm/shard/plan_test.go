package shard_test

import (
	"testing"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/structs"
)

// running returns a world in which web's tasks are healthy on machine a.
func running(t *testing.T, count int) *shardtest.World {
	w := shardtest.New(t, "a", "b")
	w.Submit(shardtest.Service("web", count))
	for index := range count {
		w.Place("web", index, "a")
		w.Healthy("web", index)
	}
	return w
}

// stop asks to stop a task, and reports whether it is now stopping.
func stop(w *shardtest.World, index int, cause structs.Cause) bool {
	target := shard.Target{Index: index, Placement: w.Job("web").Task(index).Placement.ID}
	w.Plan("web", shard.JobPlan{Queue: []shard.Queuing{{Target: target, Cause: cause}}, Start: []shard.Target{target}})
	return w.Job("web").Task(index).Stopping()
}

func TestCommitKeepsThePartThatStillFits(t *testing.T) {
	w := shardtest.New(t, "a")
	job := shardtest.Service("web", 3)
	job.Resources.Memory = 2 * structs.GiB
	w.Submit(job)

	var plan shard.JobPlan
	for index := range 3 {
		plan.Place = append(plan.Place, shard.Placing{Index: index, Version: 1, Machine: "a"})
	}
	if kept := w.Plan("web", plan); kept != 2 || w.Entitlement().Machine("a").Room.Used.Memory != 4*structs.GiB {
		t.Errorf("kept %d placements, using %v", kept, w.Entitlement().Machine("a").Room.Used)
	}
}

func TestAnIndexHasOneHolder(t *testing.T) {
	w := running(t, 2)
	if w.Place("web", 0, "b") || w.Place("web", 2, "b") {
		t.Error("placed a task that runs, or one beyond the count")
	}

	// Scaled down and up again while the old task is still stopping.
	w.Do(&shard.ScaleJob{Job: shardtest.ID("web"), Count: 1}, nil)
	stop(w, 1, structs.CauseScaleDown)
	w.Do(&shard.ScaleJob{Job: shardtest.ID("web"), Count: 2}, nil)
	if w.Place("web", 1, "b") {
		t.Error("placed a task whose old run has not exited")
	}

	w.Stopped("web", 1)
	if !w.Place("web", 1, "b") {
		t.Error("the index stayed taken")
	}
}

func TestTheBudgetIsTakenAtCommit(t *testing.T) {
	w := running(t, 3)
	if !stop(w, 0, structs.CauseUpdate) || stop(w, 1, structs.CauseRestart) {
		t.Error("two plans that each fit the budget must not both start")
	}

	w.Report("web", 2, shard.Run{State: structs.TaskRunning}, false)
	if !stop(w, 2, structs.CauseUpdate) {
		t.Error("stopping a task that is down must cost nothing")
	}

	w.Do(&shard.StopJob{Job: shardtest.ID("web")}, nil)
	if !stop(w, 1, structs.CauseStop) {
		t.Error("job stop must skip the budget")
	}
}

func TestAPlanIsVoidOnceTheUserHasChangedTheJob(t *testing.T) {
	w := shardtest.New(t, "a")
	w.Submit(shardtest.Service("web", 1))
	old := w.Job("web")
	w.Do(&shard.ScaleJob{Job: shardtest.ID("web"), Count: 2}, nil)

	w.Do(&shard.Plan{Jobs: []shard.JobPlan{{
		Job: shardtest.ID("web"), ID: old.ID, Revision: old.Rollout.Revision, Rollout: structs.RolloutComplete,
	}}}, nil)
	if w.Job("web").Rollout.State != structs.RolloutRunning {
		t.Error("an old plan completed the new rollout")
	}
}

func TestReportsCountOnlyFromTheRightMachineAndInOrder(t *testing.T) {
	w := running(t, 1)
	placement := w.Job("web").Task(0).Placement
	good := shard.Report{
		Machine: "a", Task: structs.TaskID{Entitlement: "default", Job: "web"}, Placement: placement.ID,
		Run: shard.Run{Sequence: placement.Run.Sequence + 1}, Final: true,
	}

	foreign, late, earlier := good, good, good
	foreign.Machine, late.Run.Sequence, earlier.Placement = "b", placement.Run.Sequence, placement.ID-1
	w.Do(&shard.RecordReports{Reports: []shard.Report{foreign, late, earlier}}, nil)
	if !w.Job("web").Task(0).Healthy() {
		t.Fatal("a foreign or late report was taken")
	}

	w.Do(&shard.RecordReports{Reports: []shard.Report{good, good}}, nil)
	if room := w.Entitlement().Machine("a").Room; room.Tasks != 0 || room.Used != (structs.Resources{}) {
		t.Errorf("the machine still has %+v", room)
	}
}

func TestAReturningMachineKeepsItsTasksButMustConfirmThem(t *testing.T) {
	w := running(t, 2)
	id := w.Job("web").Task(0).Placement.ID

	w.Judge(fsm.Verdict{Machine: "a", Down: true})
	w.Healthy("web", 0)
	w.Judge(fsm.Verdict{Machine: "a"})
	if w.Job("web").Tally.Healthy != 0 || stop(w, 0, structs.CauseUpdate) {
		t.Error("an unconfirmed task is neither healthy nor free to stop")
	}

	w.Healthy("web", 0)
	if task := w.Job("web").Task(0); !task.Healthy() || task.Placement.ID != id {
		t.Errorf("the survivor was not adopted: %+v", task)
	}
}

func TestHeldTasksAreNotReplacedUntilResume(t *testing.T) {
	w := running(t, 1)
	w.Judge(fsm.Verdict{Machine: "a", Down: true, Held: true})
	stop(w, 0, structs.CauseLost)
	if w.Place("web", 0, "b") {
		t.Fatal("replaced a held task")
	}

	var names []string
	w.Do(&shard.Resume{Entitlement: "default"}, &names)
	if len(names) != 1 || !w.Place("web", 0, "b") || len(w.Entitlement().Machine("a").Tasks) != 0 {
		t.Errorf("resumed %v, and a still has %v", names, w.Entitlement().Machine("a").Tasks)
	}
}

func TestAReportOfAnEarlierRunHasTheAgentSentItsSetAgain(t *testing.T) {
	w := shardtest.New(t, "a")
	w.Submit(shardtest.Service("web", 1))
	w.Place("web", 0, "a")
	w.Report("web", 0, shard.Run{Attempt: 1, State: structs.TaskRunning}, false)

	feed := w.Feed(t.Context(), shard.TopicAssignments)
	feed.Take()
	if w.Report("web", 0, shard.Run{State: structs.TaskRunning}, false); len(feed.Take().List) != 1 {
		t.Error("the agent does not learn of the sequence that has overtaken its own")
	}
}
