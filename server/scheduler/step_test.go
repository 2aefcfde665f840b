package scheduler_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/structs"
)

const stepJob = "web-before-rollout"

func (s *story) migrate(command string) {
	s.job.BeforeRollout = &structs.Step{Command: []string{"migrate"}}
	s.update(command)
	s.settle()
}

func (s *story) endStep(code int) {
	s.T.Helper()
	s.Report(stepJob, 0, s.Exit(code), true)
	s.settle()
}

func (s *story) expectStep(running bool) {
	s.T.Helper()
	s.settle()
	if task := s.Job(stepJob).Task(0); (task.Placed() && !task.Stopping()) != running {
		s.T.Fatalf("the step is %+v", task)
	}
}

func TestAFirstVersionHasNoTaskUntilItsStepSucceeds(t *testing.T) {
	job := shardtest.Service("web", 1)
	job.BeforeRollout = &structs.Step{Command: []string{"migrate"}}
	s := tell(t, job, "a")

	s.wait(30 * time.Minute)
	s.expect("running", "-")
	if status := s.status(); !strings.Contains(status.Waiting, "step") || !strings.Contains(status.Awaiting, "default/"+stepJob) {
		t.Errorf("got %+v", status)
	}

	s.endStep(0)
	s.expect("running", "v1@a:starting")
	s.proves(0)
	s.expect("complete", "v1@a:running")
}

func TestAStepThatFailsHaltsAndLeavesTheOldVersionInCharge(t *testing.T) {
	s := serving(t, shardtest.Service("web", 2), "a", "b")
	s.migrate("v2")
	s.endStep(3)
	s.expect("halted", "v1@a:running v1@b:running")

	s.Do(&shard.ScaleJob{Job: shardtest.ID("web"), Count: 3}, nil)
	s.Judge(fsm.Verdict{Machine: "b", Down: true})
	s.expect("halted", "v1@a:running v1@a:starting v1@a:starting")
	s.expectStep(false)

	s.Healthy("web", 1, 2)
	s.Submit(s.job)
	s.expectStep(true)
	s.endStep(0)
	s.expect("running", "v1@a:stopping v1@a:running v1@a:running")
}

func TestAStepRunsOncePerVersion(t *testing.T) {
	s := serving(t, shardtest.Service("web", 0), "a")
	s.migrate("v2")
	first := s.Job(stepJob).Task(0).Placement.ID

	s.job.Priority = new(60)
	s.Submit(s.job)
	if s.expectStep(true); s.Job(stepJob).Task(0).Placement.ID != first {
		t.Error("a change in place has interrupted the step")
	}
	s.endStep(0)

	s.job.Priority = new(70)
	s.Submit(s.job)
	s.Do(&shard.RestartJob{Job: shardtest.ID("web")}, nil)
	s.expectStep(false)

	s.migrate("v3")
	s.expectStep(true)
	s.Do(&shard.RevertJob{Job: shardtest.ID("web"), Version: 2}, nil)
	s.expectStep(false)
	s.expect("complete", "")
}

func TestAStepTakesNoCommandsAndGoesWithItsJob(t *testing.T) {
	s := serving(t, shardtest.Service("web", 0), "a")
	s.migrate("v2")

	for _, command := range []shard.Command{
		&shard.StopJob{Job: shardtest.ID(stepJob)},
		&shard.RestartJob{Job: shardtest.ID("web")},
		&shard.MoveJob{Job: shardtest.ID("web"), To: "other"},
		&shard.SubmitJobs{Entitlement: "default", Jobs: []structs.Job{shardtest.Service(stepJob, 1).WithDefaults()}},
	} {
		if err := s.Try(fsm.Origin{}, command, nil); err == nil || !strings.Contains(err.Error(), "before_rollout step") {
			t.Errorf("%T: got %v", command, err)
		}
	}

	s.Do(&shard.StopJob{Job: shardtest.ID("web"), Delete: true}, nil)
	s.settle()
	s.Stopped(stepJob, 0)
	if s.settle(); s.Job(stepJob) != nil || s.Job("web") != nil {
		t.Error("a job is left")
	}
}

func TestAStepDoesNotTakeAnotherJobsName(t *testing.T) {
	s := serving(t, shardtest.Service("web", 0), "a")
	s.Submit(shardtest.Service(stepJob, 0))

	s.job.BeforeRollout = &structs.Step{Command: []string{"migrate"}}
	submit := &shard.SubmitJobs{Entitlement: "default", Jobs: []structs.Job{s.job.WithDefaults()}}
	if err := s.Try(fsm.Origin{}, submit, nil); structs.CodeOf(err) != structs.CodeConflict {
		t.Errorf("got %v", err)
	}
}

func TestARestartDoesNotTurnAnotherJobIntoAStep(t *testing.T) {
	s := serving(t, shardtest.Service("web", 0), "a")
	s.migrate("v2")
	s.endStep(1)
	s.Do(&shard.RevertJob{Job: shardtest.ID("web"), Version: 1}, nil)
	s.Do(&shard.StopJob{Job: shardtest.ID("web")}, nil)
	s.Do(&shard.RevertJob{Job: shardtest.ID("web"), Version: 2}, nil)
	s.settle()
	s.Submit(shardtest.Service(stepJob, 0))

	if err := s.Try(fsm.Origin{}, &shard.RestartJob{Job: shardtest.ID("web")}, nil); structs.CodeOf(err) != structs.CodeConflict {
		t.Errorf("got %v, and a %s job", err, s.Job(stepJob).Type())
	}
}
