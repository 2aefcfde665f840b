package shard_test

import (
	"fmt"
	"testing"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/structs"
)

func TestAnUnchangedCountKeepsAScaledSize(t *testing.T) {
	w := shardtest.New(t)
	w.Submit(shardtest.Service("web", 2))
	w.Do(&shard.ScaleJob{Job: shardtest.ID("web"), Count: 5}, nil)

	if got := w.Submit(shardtest.Service("web", 2)); got.Count != 5 || got.Outcome != "unchanged" || len(got.Warnings) != 1 {
		t.Errorf("same count: %+v", got)
	}
	if got := w.Submit(shardtest.Service("web", 3)); got.Count != 3 || got.Version != 1 || got.Outcome != "updated" {
		t.Errorf("new count: %+v", got)
	}
}

func TestEachChangeAppliesInPlaceOrReplacesOrIsRefused(t *testing.T) {
	w := running(t, 1)
	job := shardtest.Service("web", 1)

	job.Disruption.MaxUnavailable.Number = 3
	w.Submit(job)
	if web := w.Job("web"); !web.IsCurrent(web.Task(0)) || web.Task(0).Version != 2 || web.MaxUnavailable() != 3 {
		t.Error("a new budget must apply in place")
	}

	for _, value := range []string{"a", "b", "c"} {
		job.Env = map[string]string{"MODE": value}
		w.Submit(job)
	}
	if web := w.Job("web"); web.IsCurrent(web.Task(0)) {
		t.Error("a new env must replace the task")
	}

	job = shardtest.Service("web", 1)
	job.Type = structs.JobBatch
	jobs := []structs.Job{shardtest.Service("other", 1).WithDefaults(), job.WithDefaults()}
	err := w.Try(fsm.Origin{}, &shard.SubmitJobs{Entitlement: "default", Jobs: jobs}, nil)
	if structs.CodeOf(err) != structs.CodeConflict || w.Job("other") != nil {
		t.Errorf("a new type must refuse the whole request: %v", err)
	}
}

func TestTheEntitlementsTasksAreBounded(t *testing.T) {
	w := shardtest.New(t)
	for i := range structs.MaxEntitlementTasks / structs.MaxCount {
		w.Submit(shardtest.Service(fmt.Sprint("job", i), structs.MaxCount))
	}
	w.Submit(shardtest.Service("web", 0))

	submit := &shard.SubmitJobs{Entitlement: "default", Jobs: []structs.Job{shardtest.Service("more", 1).WithDefaults()}}
	scale := &shard.ScaleJob{Job: shardtest.ID("web"), Count: 1}
	for _, command := range []shard.Command{submit, scale} {
		if err := w.Try(fsm.Origin{}, command, nil); structs.CodeOf(err) != structs.CodeTooLarge {
			t.Errorf("%s: got %v", command.Kind(), err)
		}
	}

	w.Do(&shard.StopJob{Job: shardtest.ID("job0"), Delete: true}, nil)
	w.Plan("job0", shard.JobPlan{Rollout: structs.RolloutComplete})
	w.Do(scale, nil)
}

func TestFinishedBatchWorkRunsAgainOnlyWhenAsked(t *testing.T) {
	w := shardtest.New(t, "a")
	job := shardtest.Service("once", 1)
	job.Type = structs.JobBatch
	finish := func() {
		t.Helper()
		if !w.Place("once", 0, "a") {
			t.Fatal("the task was not placed")
		}
		w.Report("once", 0, w.Exit(0), true)
	}

	w.Submit(job)
	finish()
	w.Do(&shard.StopJob{Job: shardtest.ID("once")}, nil)
	job.Retries = new(9)
	w.Submit(job)
	if w.Place("once", 0, "a") {
		t.Fatal("finished work was placed again")
	}

	w.Do(&shard.RestartJob{Job: shardtest.ID("once")}, nil)
	finish()
	job.Command = []string{"v2"}
	w.Submit(job)
	finish()
}
