package shard_test

import (
	"testing"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/structs"
)

func TestADeployerCannotGiveACommandToATaskThatAnAdminsVersionLeft(t *testing.T) {
	w, job := shardtest.New(t, "a"), shardtest.Service("web", 1)
	job.APIIdentity = &structs.APIIdentity{Role: structs.RoleOperator}
	w.Submit(job)
	w.Place("web", 0, "a")
	job.APIIdentity = nil
	w.Submit(job)

	job.TaskControl = &structs.TaskControl{Command: []string{"may-i-stop"}}
	submit := &shard.SubmitJobs{Entitlement: "default", Jobs: []structs.Job{job.WithDefaults()}, CallerRole: structs.RoleDeployer}
	if err := w.Try(fsm.Origin{}, submit, nil); structs.CodeOf(err) != structs.CodeForbidden {
		t.Fatalf("while the task has the role of an operator, got %v", err)
	}

	target := shard.Target{Placement: w.Job("web").Task(0).Placement.ID}
	w.Plan("web", shard.JobPlan{Queue: []shard.Queuing{{Target: target, Cause: structs.CauseUpdate}}, Start: []shard.Target{target}})
	w.Stopped("web", 0)
	w.Place("web", 0, "a")
	if err := w.Try(fsm.Origin{}, submit, nil); err != nil {
		t.Fatalf("once it has been replaced, got %v", err)
	}
}
