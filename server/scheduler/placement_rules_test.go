package scheduler_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/server/scheduler"
	"github.com/twine/twine/structs"
)

func (s *story) require(conditions ...string) {
	s.job.Require = conditions
	s.Submit(s.job)
}

// label gives a machine one label, as a restart of its agent with other flags does.
func (s *story) label(machine, name, value string) {
	grant := s.Entitlement().Machine(machine).Grant
	grant.Revision, grant.Facts = grant.Revision+1, new(*grant.Facts)
	grant.Facts.Labels = map[string]string{name: value}
	s.Do(&shard.Adopt{Entitlement: structs.DefaultEntitlement, Grants: []shard.Grant{grant}}, nil)
}

func TestChangedRulesRestartNothing(t *testing.T) {
	s := serving(t, shardtest.Service("web", 3), "a", "b")
	s.job.Prefer = map[string]int{"name == 'b'": 100}
	s.job.Spread = []structs.Spread{{By: "machine", MaxPer: 1}}
	s.require("cpu >= 4")
	s.expect(structs.RolloutComplete, "v1@a:running v1@b:running v1@a:running")

	// Nor does an update stop a task that the tighter limit would leave with no machine.
	s.update("v2")
	s.expect(structs.RolloutRunning, "v1@a:running v1@b:stopping v1@a:running")
}

func TestTasksLeaveMachinesThatNoLongerMeetRequireWithinTheBudget(t *testing.T) {
	s := serving(t, shardtest.Service("web", 3), "a", "b", "c")
	s.require("name == 'c'")
	s.expect(structs.RolloutRunning, "v1@a:stopping v1@b:running v1@c:running")
	if cause := s.Job("web").Task(1).Waiting(); cause != structs.CauseRequire {
		t.Errorf("the second task waits with the cause %q", cause)
	}

	for index := range 2 {
		s.Stopped("web", index)
		s.settle()
		s.Healthy("web", index)
		s.wait(2 * time.Second)
	}
	s.expect(structs.RolloutComplete, "v1@c:running v1@c:running v1@c:running")
}

func TestOnlyAsManyMisplacedTasksStopAsThereIsRoomFor(t *testing.T) {
	job := shardtest.Service("web", 2)
	job.Resources.CPU, job.Disruption.MaxUnavailable = 3*structs.Core, structs.Budget{Number: 2}
	s := serving(t, job, "a", "b", "c")

	s.require("labels.disk == 'ssd'")
	s.expect(structs.RolloutHalted, "v1@a:running v1@b:running")
	if reason := s.Job("web").Rollout.Reason; !strings.Contains(reason, "3 machines do not meet the requirement") {
		t.Errorf("the reason is %q", reason)
	}

	s.label("c", "disk", "ssd")
	s.expect(structs.RolloutHalted, "v1@a:stopping v1@b:running")
	s.Stopped("web", 0)
	s.expect(structs.RolloutHalted, "v1@c:starting v1@b:running")

	s.Healthy("web", 0)
	s.label("b", "disk", "ssd")
	s.wait(2 * time.Second)
	s.expect(structs.RolloutComplete, "v1@c:running v1@b:running")
}

func TestASystemJobCoversOnlyMachinesThatMeetRequire(t *testing.T) {
	job := structs.Job{Name: "web", Type: structs.JobSystem, TaskSpec: structs.TaskSpec{Command: []string{"v1"}}}
	job.Require = []string{"labels.role != 'quiet'", "name != 'c'"}
	s := serving(t, job, "a", "b", "c")
	s.expect(structs.RolloutComplete, "v1@a:running v1@b:running")

	s.label("b", "role", "quiet")
	s.expect(structs.RolloutComplete, "v1@a:running v1@b:stopping")
	s.Stopped("web", 1)
	s.settle()
	if tally := s.Job("web").Tally; tally.Known != 1 {
		t.Errorf("a record is left, which would hold the budget: %+v", tally)
	}

	s.label("b", "role", "")
	s.expect(structs.RolloutComplete, "v1@a:running v1@b:starting")
}

func TestAJobWaitsForTheOneThatItMustBeNear(t *testing.T) {
	job := shardtest.Service("web", 2)
	job.Near = []structs.Affinity{{Job: "db", Required: true}}
	s := tell(t, job, "a", "b", "c")
	s.expect(structs.RolloutRunning, "- -")

	s.Submit(shardtest.Service("db", 1))
	s.Place("db", 0, "b")
	s.expect(structs.RolloutRunning, "v1@b:starting v1@b:starting")
}

func TestALostTaskMayBeReplacedInItsOwnFullDomain(t *testing.T) {
	job := shardtest.Service("web", 2)
	job.Spread = []structs.Spread{{By: "rack", MaxPer: 1}}
	s := tell(t, job, "a", "b")
	s.expect(structs.RolloutRunning, "v1@a:starting -")

	s.Judge(fsm.Verdict{Machine: "a", Down: true})
	s.expect(structs.RolloutRunning, "v1@b:starting -")
}

func TestAPlanThatIsNotCommittedHoldsNoRoom(t *testing.T) {
	job := shardtest.Service("web", 0)
	job.Resources.CPU = 4 * structs.Core
	s := tell(t, job, "a")
	s.Do(&shard.ScaleJob{Job: shardtest.ID("web"), Count: 1}, nil)

	s.core.Committed(scheduler.View{Shard: s.State()}, s.next(), 0, s.Now)
	s.Pass(scheduler.Pause)
	s.expect(structs.RolloutRunning, "v1@a:starting")
}

func TestAHaltedRolloutPlacesNoTaskOnAMachineThatItWouldHaveToLeave(t *testing.T) {
	s := serving(t, shardtest.Service("web", 1), "a", "b")
	count := 2
	s.job.Count = &count
	s.require("labels.disk == 'ssd'")
	s.settle()
	s.wait(time.Hour)
	if job := s.Job("web"); job.Rollout.State != structs.RolloutHalted || job.Task(1).Placed() {
		t.Fatalf("the rollout is %s, and the new task is on %q", job.Rollout.State, job.Task(1).Placement.Machine)
	}

	s.label("b", "disk", "ssd")
	s.settle()
	if machine := s.Job("web").Task(1).Placement.Machine; machine != "b" {
		t.Errorf("the new task is on %q", machine)
	}
}
