package scheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/server/scheduler"
	"github.com/twine/twine/structs"
)

// story is a shard with a scheduler, and one job of interest, "web".
type story struct {
	*shardtest.World

	core *scheduler.Scheduler
	feed *fsm.Feed
	job  structs.Job
}

func tell(t *testing.T, job structs.Job, machines ...string) *story {
	w := shardtest.New(t, machines...)
	s := &story{World: w, core: scheduler.New(scheduler.Lane{}), feed: w.Feed(t.Context(), scheduler.Topics...), job: job}
	s.Submit(job)
	s.settle()
	return s
}

// serving returns a story in which web's tasks have all become available.
func serving(t *testing.T, job structs.Job, machines ...string) *story {
	s := tell(t, job, machines...)
	for index := range s.Job("web").Tasks() {
		s.Healthy("web", index)
	}
	s.wait(2 * time.Second)
	return s
}

func (s *story) next() *shard.Plan {
	view := scheduler.View{Shard: s.State()}
	s.core.Notice(view, s.feed.Take(), fsm.Changes{}, s.Now)
	return s.core.Next(view, s.Now).Plan
}

// settle commits plans until there is none. A step that the shard refuses would loop for ever.
func (s *story) settle() (plans int) {
	s.T.Helper()
	for ; ; plans++ {
		plan := s.next()
		if plan == nil {
			return plans
		}

		var result shard.PlanResult
		if s.Do(plan, &result); result.Kept == 0 {
			s.T.Fatalf("the shard kept nothing of %+v", plan)
		}
	}
}

func (s *story) wait(duration time.Duration) {
	s.T.Helper()
	s.settle()
	s.Pass(duration)
	s.settle()
}

func (s *story) update(command string) {
	s.job.Command = []string{command}
	s.Submit(s.job)
}

// expect compares the rollout's state and each task's "command@machine:state".
func (s *story) expect(rollout structs.RolloutState, want string) {
	s.T.Helper()
	s.settle()

	job := s.Job("web")
	var tasks []string
	for index := range job.Span() {
		if task := job.Task(index); task.Placed() {
			tasks = append(tasks, fmt.Sprintf("%s@%s:%s", job.SpecOf(task).Command[0], task.Placement.Machine, task.State()))
		} else {
			tasks = append(tasks, "-"+string(task.Outcome))
		}
	}
	if got := strings.Join(tasks, " "); got != want || job.Rollout.State != rollout {
		s.T.Fatalf("got  %s %s %s\nwant %s %s", job.Rollout.State, got, job.Rollout.Reason, rollout, want)
	}
}

func (s *story) crashLoop(index int) {
	run := s.Exit(1)
	run.Attempt, run.Failures = 3, 4
	s.Report("web", index, run, false)
}

func TestAnUpdateWaitsForEachTaskToBeHealthyForMinHealthy(t *testing.T) {
	s := serving(t, shardtest.Service("web", 2), "a", "b")
	s.expect("complete", "v1@a:running v1@b:running")

	s.update("v2")
	s.expect("running", "v1@a:stopping v1@b:running")
	s.Stopped("web", 0)
	s.expect("running", "v2@a:starting v1@b:running")

	s.Healthy("web", 0)
	s.wait(time.Second)
	s.expect("running", "v2@a:running v1@b:running")
	if wake := s.core.Wake(); !wake.Equal(s.Now.Add(time.Second)) {
		t.Errorf("wakes at %v", wake)
	}

	s.wait(time.Second)
	s.Stopped("web", 1)
	s.settle()
	s.Healthy("web", 1)
	s.wait(2 * time.Second)
	s.expect("complete", "v2@a:running v2@b:running")
}

func TestABrokenRolloutHaltsDoesNotSpreadAndAcceptsItsFix(t *testing.T) {
	s := serving(t, shardtest.Service("web", 3), "a", "b", "c")
	s.job.Update.AutoRevert = new(false)
	s.update("broken")
	s.settle()
	s.Stopped("web", 0)
	s.settle()

	s.crashLoop(0)
	s.expect("halted", "broken@a:stopping v1@b:running v1@c:running")

	s.Judge(fsm.Verdict{Machine: "c", Down: true})
	s.expect("halted", "broken@a:stopping v1@b:running v1@a:starting")
	s.Healthy("web", 2)
	s.Stopped("web", 0)
	s.wait(2 * time.Second)
	s.expect("halted", "broken@b:starting v1@b:running v1@a:running")

	s.update("fixed")
	s.expect("running", "broken@b:stopping v1@b:running v1@a:running")
}

func TestALongerMinHealthyPacesTheRolloutThatBringsIt(t *testing.T) {
	s := serving(t, shardtest.Service("web", 2), "a", "b")
	s.job.Update.MinHealthy = new(structs.Duration(8 * time.Minute))
	s.update("v2")
	s.settle()
	s.Stopped("web", 0)
	s.settle()

	s.Healthy("web", 0)
	s.wait(7 * time.Minute)
	s.expect("running", "v2@a:running v1@b:running")
	s.wait(time.Minute)
	s.expect("running", "v2@a:running v1@b:stopping")
}

func TestAMachineWhoseAgentIsStoppedGetsNoStartsAndNoStops(t *testing.T) {
	s := serving(t, shardtest.Service("web", 2), "a", "b")
	s.Judge(fsm.Verdict{Machine: "a", Restarting: true})
	s.update("v2")
	s.settle()
	s.Stopped("web", 1)
	s.settle()
	s.Healthy("web", 1)
	s.wait(time.Minute)
	s.expect("running", "v1@a:running v2@b:running")

	s.Judge(fsm.Verdict{Machine: "a"})
	s.expect("running", "v1@a:stopping v2@b:running")
}

func TestAScaleKeepsAHaltAndAddsTasksOfTheProvenVersion(t *testing.T) {
	s := serving(t, shardtest.Service("web", 1), "a")
	s.job.Update.AutoRevert = new(false)
	s.update("broken")
	s.settle()
	s.Stopped("web", 0)
	s.settle()
	s.crashLoop(0)
	s.settle()

	s.Do(&shard.ScaleJob{Job: shardtest.ID("web"), Count: 2}, nil)
	s.expect("halted", "broken@a:stopping v1@a:starting")
}

func TestARolloutThatAnOldTaskHoldsUpHaltsAtTheDeadline(t *testing.T) {
	job := shardtest.Service("web", 2)
	job.Ports = []structs.Port{{Name: "http", Static: 80}}

	lost := serving(t, job, "a", "b")
	lost.Judge(fsm.Verdict{Machine: "b", Down: true})
	lost.update("v2")
	lost.wait(10 * time.Minute)
	lost.expect("halted", "v1@a:running v1@b:unknown")

	stuck := serving(t, job, "a", "b")
	stuck.update("v2")
	stuck.wait(10 * time.Minute)
	stuck.expect("running", "v1@a:stopping v1@b:running")
	stuck.wait(30 * time.Second)
	stuck.expect("running", "v1@a:stopping v1@b:running")
	stuck.wait(structs.DefaultStopDelay.Std())
	stuck.expect("halted", "v1@a:stopping v1@b:running")
}

func TestOnlyOneTaskAtATimeCountsOnRoomElsewhere(t *testing.T) {
	job := shardtest.Service("web", 2)
	job.Resources.Memory, job.Disruption.MaxUnavailable.Number = structs.GiB, 2
	s := serving(t, job, "a", "b")

	filler := shardtest.Service("filler", 2)
	filler.Resources.Memory = 3 * structs.GiB
	s.Submit(filler)
	s.settle()
	s.AddMachines("c")

	s.job.Resources.Memory = 3 * structs.GiB
	s.update("v2")
	s.expect("running", "v1@a:stopping v1@b:running")
}

func TestAJobThatLostToAVoidPlanGetsItsTurn(t *testing.T) {
	job := shardtest.Service("web", 1)
	job.Resources.Memory = 3 * structs.GiB
	s := tell(t, shardtest.Service("web", 0), "a")
	rival := job
	rival.Name = "rival"
	s.Submit(rival)
	s.Submit(job)

	plan := s.next()
	s.Do(&shard.StopJob{Job: shardtest.ID("rival")}, nil)
	s.Do(plan, nil)
	s.core.Committed(scheduler.View{Shard: s.State()}, plan, 0, s.Now)
	s.Pass(scheduler.Pause)
	s.expect("running", "v1@a:starting")
}

func TestASystemTaskThatKeepsFailingKeepsItsRoom(t *testing.T) {
	s := tell(t, structs.Job{Name: "web", Type: structs.JobSystem, TaskSpec: structs.TaskSpec{Command: []string{"v1"}}}, "a")
	s.crashLoop(0)
	s.expect("halted", "v1@a:failed")
}

func TestARolloutHaltsAtTheDeadlineEvenIfTheTaskFlaps(t *testing.T) {
	s := tell(t, shardtest.Service("web", 1), "a")
	for range 10 {
		s.expect("running", "v1@a:"+string(s.Job("web").Task(0).State()))
		s.Healthy("web", 0)
		s.wait(time.Second)
		s.Report("web", 0, shard.Run{State: structs.TaskRunning, Note: "HTTP 500"}, false)
		s.wait(time.Minute)
	}

	s.expect("halted", "v1@a:running")
	if reason := s.Job("web").Rollout.Reason; !strings.Contains(reason, "HTTP 500") {
		t.Errorf("the reason is %q", reason)
	}

	s.Healthy("web", 0)
	s.wait(2 * time.Second)
	s.expect("complete", "v1@a:running")
}

func TestNoTaskIsStoppedForAVersionThatWouldNotFit(t *testing.T) {
	s := serving(t, shardtest.Service("web", 1), "a")
	s.job.Resources.Memory = 5 * structs.GiB
	s.update("huge")
	s.expect("halted", "v1@a:running")

	s.job.Resources.Memory = 4 * structs.GiB
	s.update("snug")
	s.expect("running", "v1@a:stopping")
}

func TestAScaleDownNeverTakesTheOnlyHealthyTasks(t *testing.T) {
	s := tell(t, shardtest.Service("web", 4), "a")
	s.Healthy("web", 2, 3)
	s.wait(2 * time.Second)

	s.Do(&shard.ScaleJob{Job: shardtest.ID("web"), Count: 2}, nil)
	s.expect("running", "v1@a:starting v1@a:starting v1@a:running v1@a:stopping")

	s.Healthy("web", 0, 1)
	s.wait(2 * time.Second)
	s.Stopped("web", 2, 3)
	s.expect("complete", "v1@a:running v1@a:running")
}

func TestWaitingTasksLeaveTheLeaderIdleUntilThereIsRoom(t *testing.T) {
	job := shardtest.Service("web", 2)
	job.Ports = []structs.Port{{Name: "http", Static: 80}}
	s := tell(t, job, "a")
	s.expect("running", "v1@a:starting -")

	s.Pass(time.Minute)
	if plans := s.settle(); plans != 0 {
		t.Errorf("%d plans with nothing to do", plans)
	}

	s.AddMachines("b")
	s.expect("running", "v1@a:starting v1@b:starting")
}

func TestACrashLoopMovesAndBacksOff(t *testing.T) {
	s := serving(t, shardtest.Service("web", 1), "a", "b")

	for round, machine := range []string{"b", "a", "b"} {
		s.crashLoop(0)
		s.settle()
		s.Stopped("web", 0)

		s.wait(time.Second<<round - time.Millisecond)
		s.expect("complete", "-")
		s.wait(time.Millisecond)
		s.expect("complete", "v1@"+machine+":starting")
	}
}

func TestBatchRetriesButALostMachineUsesNone(t *testing.T) {
	job := shardtest.Service("web", 2)
	job.Type, job.Retries = structs.JobBatch, new(1)
	s := tell(t, job, "a", "b")

	s.Report("web", 0, s.Exit(0), true)
	s.Judge(fsm.Verdict{Machine: "b", Down: true})
	s.expect("running", "-succeeded v1@a:starting")

	s.Report("web", 1, s.Exit(3), true)
	s.wait(time.Second)
	s.expect("running", "-succeeded v1@a:starting")
	s.Report("web", 1, s.Exit(3), true)
	s.expect("halted", "-succeeded -failed")
}

func TestASystemJobFollowsTheMachinesAndRollsPastADeadOne(t *testing.T) {
	job := structs.Job{Name: "web", Type: structs.JobSystem, TaskSpec: structs.TaskSpec{Command: []string{"v1"}}}
	s := serving(t, job, "b")
	s.AddMachines("a")
	s.expect("complete", "v1@b:running v1@a:starting")

	s.Judge(fsm.Verdict{Machine: "a", Down: true})
	s.update("v2")
	s.settle()
	s.Stopped("web", 0)
	s.settle()
	s.Healthy("web", 0)
	s.wait(2 * time.Second)
	s.expect("complete", "v2@b:running v1@a:unknown")

	s.Judge(fsm.Verdict{Machine: "a"})
	s.Healthy("web", 1)
	s.expect("complete", "v2@b:running v1@a:stopping")
}

func TestDeleteWaitsForExitsButNotForADeadMachine(t *testing.T) {
	s := serving(t, shardtest.Service("web", 2), "a", "b")
	s.Judge(fsm.Verdict{Machine: "b", Down: true, Held: true})

	var change structs.JobChange
	s.Do(&shard.StopJob{Job: shardtest.ID("web"), Delete: true}, &change)
	s.expect("running", "v1@a:stopping -")
	if len(change.Warnings) != 1 || !strings.HasPrefix(change.Warnings[0], "1 of its tasks may still run") {
		t.Errorf("the warnings are %q", change.Warnings)
	}

	s.Stopped("web", 0)
	if s.settle(); s.Job("web") != nil {
		t.Error("the job is still there")
	}
}

func TestAHugeJobIsPlacedInBoundedEntriesAndStarvesNoOther(t *testing.T) {
	var machines []string
	for i := range 100 {
		machines = append(machines, fmt.Sprintf("%032d", i))
	}
	job := shardtest.Service("web", 100_000)
	job.Resources = structs.TaskResources{CPU: 1, Memory: 4 * structs.MiB}

	w := shardtest.New(t, machines...)
	s := &story{World: w, core: scheduler.New(scheduler.Lane{}), feed: w.Feed(t.Context(), scheduler.Topics...)}
	s.Submit(job)
	s.Submit(shardtest.Service("yours", 1))
	s.settle()

	yours, last := s.Job("yours").Task(0).Placement.ID, s.Job("web").Task(99_999).Placement.ID
	if s.Job("web").Tally.Placed != 100_000 || yours == 0 || yours > last {
		t.Errorf("placed %d; the small job came at %d, and the last task at %d", s.Job("web").Tally.Placed, yours, last)
	}

	s.Do(&shard.StopJob{Job: shardtest.ID("web")}, nil)
	s.settle()
	largest := slices.MaxFunc(s.Entries, func(a, b fsm.Entry) int { return len(a.Data) - len(b.Data) })
	if len(largest.Data) > 512<<10 || !s.Job("web").Task(99_999).Stopping() {
		t.Errorf("the largest entry has %d bytes", len(largest.Data))
	}
}
