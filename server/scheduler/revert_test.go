package scheduler_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/structs"
)

// exit has tasks that are stopping exit, and be placed again.
func (s *story) exit(indexes ...int) {
	s.T.Helper()
	s.settle()
	for _, index := range indexes {
		if !s.Job("web").Task(index).Stopping() {
			s.T.Fatalf("task %d has not been told to stop", index)
		}
	}
	s.Stopped("web", indexes...)
	s.settle()
}

// replace is exit, after which the new tasks become available.
func (s *story) replace(indexes ...int) {
	s.T.Helper()
	s.exit(indexes...)
	s.Healthy("web", indexes...)
	s.wait(2 * time.Second)
}

// expectHistory compares each version's "command:outcome", newest first.
func (s *story) expectHistory(want string) {
	s.T.Helper()
	s.settle()

	var versions []string
	for _, version := range s.Job("web").History() {
		versions = append(versions, fmt.Sprintf("%s:%s", version.Spec.Command[0], version.Outcome))
	}
	if got := strings.Join(versions, " "); got != want {
		s.T.Fatalf("got  %s\nwant %s", got, want)
	}
}

func TestAVersionThatCrashesRevertsWithinTheBudget(t *testing.T) {
	s := serving(t, shardtest.Service("web", 3), "a", "b", "c")
	s.update("broken")
	s.replace(0)
	s.exit(1)

	s.crashLoop(1)
	s.expect("running", "broken@a:running broken@b:stopping v1@c:running")
	if got := s.Job("web").Reverted; got.From != 2 || got.To != 1 || got.Exit == nil || !strings.Contains(got.Reason, "task 1 keeps failing") {
		t.Errorf("the revert is %+v", got)
	}

	s.replace(1)
	s.replace(0)
	s.expect("complete", "v1@a:running v1@b:running v1@c:running")
	s.expectHistory("v1:proven broken:reverted v1:proven")
}

func TestARevertThatFailsTooHaltsAndAcceptsItsFix(t *testing.T) {
	s := serving(t, shardtest.Service("web", 1), "a")
	s.update("slow")
	s.exit(0)
	s.Report("web", 0, shard.Run{State: structs.TaskRunning}, false)
	s.wait(10 * time.Minute)
	s.expectHistory("v1: slow:reverted v1:proven")

	s.exit(0)
	s.crashLoop(0)
	s.wait(time.Hour)
	s.expectHistory("v1:halted slow:reverted v1:proven")

	s.update("fixed")
	s.replace(0)
	s.expect("complete", "fixed@a:running")
	if got := s.Job("web").Reverted; got != nil {
		t.Errorf("the fix is shown as the revert %+v", got)
	}
}

func TestAHaltedRevertPlacesNoTaskWithTheVersionThatFailed(t *testing.T) {
	s := serving(t, shardtest.Service("web", 2), "a")
	s.update("broken")
	s.exit(0)
	s.crashLoop(0)
	s.crashLoop(1)

	s.exit(0)
	s.wait(time.Minute)
	s.expect("halted", "v1@a:starting v1@a:stopping")
}

func TestARevertNeverUndoesANewerSubmit(t *testing.T) {
	s := serving(t, shardtest.Service("web", 1), "a")
	s.update("broken")
	s.exit(0)
	s.crashLoop(0)

	reverting := s.next()
	if reverting.Jobs[0].Culprit == nil {
		t.Fatalf("the plan is %+v", reverting)
	}
	s.update("fixed")
	s.Do(reverting, nil)
	s.expectHistory("fixed: broken: v1:proven")
}

func TestHaltsThatGoingBackWouldNotMendDoNotRevert(t *testing.T) {
	for name, halt := range map[string]func(*story){
		"the version fits nowhere": func(s *story) {
			s.job.Resources.CPU = 100 * structs.Core
			s.update("huge")
		},
		"the new task's machine is down": func(s *story) {
			s.update("v2")
			s.exit(0)
			s.Report("web", 0, shard.Run{State: structs.TaskRunning}, false)
			s.Judge(fsm.Verdict{Machine: "a", Down: true})
		},
		"the new task's agent never reports": func(s *story) {
			s.update("v2")
			s.exit(0)
		},
		"the old task does not stop": func(s *story) { s.update("v2") },
		"only a policy has changed": func(s *story) {
			s.job.Priority = new(10)
			s.Submit(s.job)
			s.crashLoop(0)
		},
		"the job wants none": func(s *story) {
			s.job.Update.AutoRevert = new(false)
			s.update("broken")
			s.exit(0)
			s.crashLoop(0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := serving(t, shardtest.Service("web", 1), "a")
			halt(s)
			s.wait(time.Hour)

			if job := s.Job("web"); job.Rollout.State != structs.RolloutHalted || job.Newest().Number != 2 {
				t.Errorf("version %d has the rollout %+v", job.Newest().Number, job.Rollout)
			}
		})
	}
}

func TestAJobThatHasNeverWorkedOnlyHalts(t *testing.T) {
	s := tell(t, shardtest.Service("web", 1), "a")
	s.update("v2")
	s.exit(0)
	s.crashLoop(0)
	s.expectHistory("v2:halted v1:")
}
