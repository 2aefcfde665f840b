package shard_test

import (
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/structs"
)

func cores(name string, count, each int) structs.Job {
	job := shardtest.Service(name, count)
	job.Resources.CPU = structs.CPU(each) * structs.Core
	return job
}

func on(machines ...string) (plan shard.JobPlan) {
	for index, machine := range machines {
		plan.Place = append(plan.Place, shard.Placing{Index: index, Version: 1, Machine: machine})
	}
	return plan
}

func amend(w *shardtest.World, id string, change func(*shard.Grant)) {
	grant := w.Entitlement().Machine(id).Grant
	grant.Revision++
	change(&grant)
	w.Do(&shard.Adopt{Entitlement: "default", Grants: []shard.Grant{grant}}, nil)
}

func TestQuotaIsChargedAndFreedWithThePlacement(t *testing.T) {
	w := shardtest.New(t, "a", "b")
	w.SetTerms(structs.Entitlement{Name: "default", Quotas: []structs.Quota{{CPU: new(2 * structs.Core)}}})
	w.Submit(cores("web", 3, 1))

	if kept := w.Plan("web", on("a", "b", "a")); kept != 2 {
		t.Fatalf("the shard kept %d placings under a quota of two", kept)
	}
	if w.Plan("web", shard.JobPlan{Place: []shard.Placing{{Index: 2, Version: 1, Machine: "a", Borrowed: true}}}) != 0 {
		t.Error("a job that did not ask to was let borrow")
	}

	w.Report("web", 0, w.Exit(1), true)
	if !w.Place("web", 2, "a") || w.Entitlement().Usage().ByQuota[0].CPU != 2*structs.Core {
		t.Errorf("after a failure the usage is %+v", w.Entitlement().Usage())
	}

	amend(w, "b", func(grant *shard.Grant) { grant.Loan = true })
	if usage := w.Entitlement().Usage(); usage.Borrowed.Tasks != 1 || w.Place("web", 0, "b") || !w.Place("web", 0, "a") {
		t.Errorf("a loan counts against the quota, or is open to all: %+v", usage)
	}
}

func TestAGangIsCommittedWholeOrNotAtAll(t *testing.T) {
	w := shardtest.New(t, "a", "b")
	job := cores("train", 2, 3)
	job.Gang = true
	w.Submit(job)

	twice := on("a", "b")
	twice.Place[1].Index = 0
	for what, plan := range map[string]shard.JobPlan{"a part": on("a"), "too much": on("a", "a"), "no grant": on("a", "x"), "twice": twice} {
		if kept := w.Plan("train", plan); kept != 0 {
			t.Fatalf("%s: the shard kept %d placings", what, kept)
		}
	}
	if kept := w.Plan("train", on("a", "b")); kept != 2 {
		t.Errorf("the shard kept %d placings", kept)
	}
}

func TestOnlyAnOverdueEvictionOverridesTheBudget(t *testing.T) {
	for cause, overrides := range map[structs.Cause]bool{structs.CausePreempt: true, structs.CauseUpdate: false, structs.CauseRelease: false} {
		w := running(t, 2)
		stop(w, 0, structs.CauseUpdate)

		target := shard.Target{Index: 1, Placement: w.Job("web").Task(1).Placement.ID}
		w.Plan("web", shard.JobPlan{Queue: []shard.Queuing{{Target: target, Cause: cause, Grace: structs.Duration(time.Minute)}}})
		start := func() bool { return w.Plan("web", shard.JobPlan{Start: []shard.Target{target}}) == 1 }

		if w.Pass(time.Minute - 1); start() {
			t.Errorf("%s overrode the budget early", cause)
		}
		if w.Pass(1); start() != overrides {
			t.Errorf("at its deadline, %s overrides: %t", cause, !overrides)
		}
	}
}

func TestOnlyAnIdleMachineIsReleasedAndItsOldGrantStaysDead(t *testing.T) {
	w := shardtest.New(t, "busy", "idle", "vanished")
	w.Submit(shardtest.Service("web", 1))
	w.Place("web", 0, "busy")
	w.Judge(fsm.Verdict{Machine: "vanished", Down: true, Held: true})

	var result shard.PlanResult
	w.Do(&shard.Plan{Returns: []shard.Return{{Entitlement: "default", Machines: []string{"busy", "idle", "vanished"}}}}, &result)
	w.AddMachines("idle")
	if result.Released != 1 || w.Entitlement().Machine("idle") != nil || w.Entitlement().Released("idle").Epoch != 1 {
		t.Errorf("got %+v", result)
	}
}

func TestAPriorityAboveTheCeilingIsRefused(t *testing.T) {
	w := shardtest.New(t)
	w.SetTerms(structs.Entitlement{Name: "default", MaxPriority: new(48)})
	job := cores("web", 1, 1)
	job.Priority = new(49)
	err := w.Try(fsm.Origin{}, &shard.SubmitJobs{Entitlement: "default", Jobs: []structs.Job{job.WithDefaults()}}, nil)
	if structs.CodeOf(err) != structs.CodeForbidden {
		t.Errorf("got %v", err)
	}
}
