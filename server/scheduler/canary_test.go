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

// withCanary returns a story of three tasks, of which one is to try each new version.
func withCanary(t *testing.T, kind structs.JobType) *story {
	job := shardtest.Service("web", 3)
	if job.Type, job.Update.Canary = kind, 1; kind == structs.JobSystem {
		job.Count = nil
	}
	return serving(t, job, "a", "b", "c")
}

func (s *story) promote() error {
	return s.Try(fsm.Origin{}, &shard.PromoteJob{Job: shardtest.ID("web")}, nil)
}

func (s *story) expectPaused(want bool) {
	s.T.Helper()
	if s.settle(); s.Job("web").Rollout.AwaitsPromotion != want {
		s.T.Fatalf("the rollout is %+v", s.Job("web").Rollout)
	}
}

func TestARolloutWaitsAtItsCanaryUntilItIsPromoted(t *testing.T) {
	for _, kind := range []structs.JobType{structs.JobService, structs.JobSystem} {
		s := withCanary(t, kind)
		s.update("v2")
		s.expectPaused(false)
		s.replace(0)
		s.wait(24 * time.Hour)
		s.expect("running", "v2@a:running v1@b:running v1@c:running")
		s.expectPaused(true)
		if operation := s.Job("web").Task(1).Operation; operation != nil {
			t.Errorf("a task that is held back has the operation %+v", operation)
		}

		if err := s.promote(); err != nil {
			t.Fatal(err)
		}
		s.replace(1)
		s.replace(2)
		s.expect("complete", "v2@a:running v2@b:running v2@c:running")

		s.update("v3")
		s.replace(0)
		s.expectPaused(true)
	}
}

func TestAPromotionInAdvanceWaitsForTheCanary(t *testing.T) {
	for _, automatic := range []bool{true, false} {
		s := withCanary(t, structs.JobService)
		s.job.Disruption.MaxUnavailable.Number, s.job.Update.AutoPromote = 3, automatic
		s.update("v2")
		if !automatic && s.promote() != nil {
			t.Fatal("the promotion was refused")
		}

		s.exit(0)
		s.Healthy("web", 0)
		s.wait(time.Second)
		s.expect("running", "v2@a:running v1@b:running v1@c:running")
		s.wait(time.Second)
		s.expect("running", "v2@a:running v1@b:stopping v1@c:stopping")
	}
}

func TestOnlyACanaryIsPlacedWithAVersionOnTrial(t *testing.T) {
	s := withCanary(t, structs.JobService)
	s.update("v2")
	s.replace(0)

	s.Do(&shard.ScaleJob{Job: shardtest.ID("web"), Count: 4}, nil)
	s.Judge(fsm.Verdict{Machine: "a", Down: true}, fsm.Verdict{Machine: "c", Down: true})
	s.expect("running", "v2@b:starting v1@b:running v1@b:starting v1@b:starting")
	s.expectPaused(false)

	s.Healthy("web", 0)
	s.wait(time.Hour)
	s.expectPaused(true)
}

func TestATaskThatIsHeldBackFailsAndBacksOffWithoutHaltingTheTrial(t *testing.T) {
	s := withCanary(t, structs.JobService)
	s.update("v2")
	s.replace(0)

	s.crashLoop(2)
	s.exit(2)
	s.expect("running", "v2@a:running v1@b:running -")
	s.expectPaused(true)
}

func TestTheDeadlineStartsAgainWithThePromotion(t *testing.T) {
	s := withCanary(t, structs.JobService)
	s.job.Resources.CPU = 4 * structs.Core
	s.update("v2")
	s.replace(0)
	s.Judge(fsm.Verdict{Machine: "b", Down: true}, fsm.Verdict{Machine: "c", Down: true})
	s.wait(time.Hour)

	if err := s.promote(); err != nil {
		t.Fatal(err)
	}
	s.wait(9 * time.Minute)
	s.expect("running", "v2@a:running v1@b:unknown v1@c:unknown")
	s.wait(time.Minute)
	s.expect("halted", "v2@a:running v1@b:unknown v1@c:unknown")
}

func TestACanaryThatFailsWhileItAwaitsPromotionReverts(t *testing.T) {
	for _, kind := range []structs.JobType{structs.JobService, structs.JobSystem} {
		s := withCanary(t, kind)
		s.update("broken")
		s.replace(0)
		s.wait(time.Hour)

		s.crashLoop(0)
		s.replace(0)
		s.expect("complete", "v1@a:running v1@b:running v1@c:running")
		s.expectHistory("v1:proven broken:reverted v1:proven")
		if err := s.promote(); err == nil || !strings.Contains(err.Error(), "version 2 failed") {
			t.Errorf("the promotion gave %v", err)
		}
	}
}

func TestAFixWithACanaryGoesToATaskThatIsDownAndMendsTheOthers(t *testing.T) {
	job := shardtest.Service("web", 3)
	job.Update.AutoRevert, job.Disruption.MaxUnavailable.Number = new(false), 2
	s := serving(t, job, "a", "b", "c")
	s.update("broken")
	s.exit(0, 1)
	s.Healthy("web", 0)
	s.wait(2 * time.Second)
	s.exit(2)

	s.job.Update.Canary = 1
	s.update("fixed")
	s.replace(1, 2)
	s.expect("running", "broken@a:running fixed@c:running v1@b:running")
	s.expectPaused(true)
}

func TestACanaryThatTheBudgetStarvesHaltsAtTheDeadline(t *testing.T) {
	s := withCanary(t, structs.JobService)
	s.update("v2")
	s.Do(s.next(), nil)
	s.Report("web", 2, shard.Run{State: structs.TaskRunning}, false)

	s.wait(10 * time.Minute)
	s.expect("halted", "v1@a:running v1@b:running v1@c:running")
	s.Submit(s.job)
	s.Healthy("web", 2)
	s.expect("running", "v1@a:stopping v1@b:running v1@c:running")
}

func TestAScaleDownThatTakesTheCanaryChoosesAnother(t *testing.T) {
	s := withCanary(t, structs.JobService)
	s.job.Count = new(4)
	s.update("v2")
	s.expect("running", "v1@a:running v1@b:running v1@c:running v2@a:starting")

	s.Do(&shard.ScaleJob{Job: shardtest.ID("web"), Count: 3}, nil)
	s.expect("running", "v1@a:stopping v1@b:running v1@c:running v2@a:stopping")
}

func TestASystemCanaryWhoseMachineDiesIsReplacedOnlyByAUser(t *testing.T) {
	s := withCanary(t, structs.JobSystem)
	s.update("v2")
	s.exit(0)
	s.Judge(fsm.Verdict{Machine: "a", Down: true})
	s.AddMachines("d")
	s.settle()
	s.Healthy("web", 3)

	s.wait(time.Hour)
	s.expect("halted", "v2@a:unknown v1@b:running v1@c:running v1@d:running")
	s.Submit(s.job)
	s.expect("running", "v2@a:unknown v1@b:stopping v1@c:running v1@d:running")
}

func TestASystemJobWhoseMachinesAreAllDownKeepsItsTrial(t *testing.T) {
	s := withCanary(t, structs.JobSystem)
	for _, down := range []bool{true, false} {
		s.Judge(fsm.Verdict{Machine: "a", Down: down}, fsm.Verdict{Machine: "b", Down: down}, fsm.Verdict{Machine: "c", Down: down})
		if down {
			s.update("v2")
		}
		s.settle()
	}

	s.Healthy("web", 0, 1, 2)
	s.replace(0)
	s.expectPaused(true)
}
