package taskcontrol_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/taskcontrol"
	"github.com/twine/twine/server/view/viewtest"
	"github.com/twine/twine/structs"
)

// story is a job "db" of three tasks, whose controller approves the stops of the tasks in allow.
type story struct {
	*pooltest.World

	job   structs.Job
	allow []int
	calls []*taskcontrol.Call
}

func tell(t *testing.T, control structs.TaskControl) *story {
	s := &story{World: pooltest.New(t), job: pooltest.Service("db", 3, 4)}
	s.Controller, s.job.TaskControl = s.decide, &control
	s.Join("east", "a", "b", "c")
	s.Run(s.job)
	return s
}

var byURL = structs.TaskControl{URL: "http://controller"}

func (s *story) decide(call *taskcontrol.Call) *taskcontrol.Outcome {
	s.calls = append(s.calls, call)
	outcome := &taskcontrol.Outcome{Answer: structs.ControlAnswer{Reason: "busy\x1b[2J"}}
	if call.Request == nil {
		outcome.Approved = slices.Contains(s.allow, call.Task.Index)
		return outcome
	}

	for _, index := range s.allow {
		for _, operation := range call.Request.Request {
			if operation.Task == index {
				outcome.Answer.Ack = append(outcome.Answer.Ack, operation.ID)
			}
		}
	}
	return outcome
}

func (s *story) update() {
	s.job.Command = []string{s.job.Command[0] + "+"}
	s.Run(s.job)
}

// expect compares the tasks: "old", "new", or "stop" for one that is stopping.
func (s *story) expect(want string) {
	s.T.Helper()
	var got []string
	for _, task := range s.Job("db").Tasks() {
		switch {
		case task.Stopping():
			got = append(got, "stop")
		case s.Job("db").RunsNewest(task):
			got = append(got, "new")
		default:
			got = append(got, "old")
		}
	}
	if strings.Join(got, " ") != want {
		s.T.Fatalf("got %v, want %s", got, want)
	}
}

func (s *story) expectBlocked(want string) *structs.Operation {
	s.T.Helper()
	status := viewtest.Status(s.World, "db")
	if !strings.Contains(status.BlockedBy, want) {
		s.T.Fatalf("it is blocked by %q, want %q", status.BlockedBy, want)
	}
	return status.Tasks[0].Operation
}

func TestAControllerApprovesAnySubsetAndHearsWhatHappened(t *testing.T) {
	s := tell(t, byURL)
	s.Slow["db"] = true
	s.update()
	s.expect("old old old")
	if operation := s.expectBlocked("has not approved it: busy [2J"); operation.ApprovalDeadline.Sub(operation.CreatedAt) != time.Hour {
		t.Errorf("got %+v", operation)
	}

	s.allow = []int{2, 0}
	s.Wait(3 * time.Second)
	s.expect("stop old stop")
	if last := s.calls[len(s.calls)-1].Request; !slices.Equal(last.Unhealthy, []int{0, 2}) || len(last.Request) != 1 {
		t.Errorf("the last call was %+v", last)
	}

	s.Slow["db"] = false
	for _, want := range [][]int{{0, 2}, {}} {
		if s.Wait(1500 * time.Millisecond); !slices.Equal(s.calls[len(s.calls)-1].Request.Unhealthy, want) {
			t.Errorf("around min_healthy, the last call was %+v", s.calls[len(s.calls)-1].Request)
		}
	}
	s.Elect()
	s.Wait(time.Minute)
	s.expect("new old new")

	var completed []int
	for i, call := range s.calls {
		for _, done := range call.Request.Completed {
			completed = append(completed, done.Task)
		}
		if i > 0 && call.Request.Sequence <= s.calls[i-1].Request.Sequence {
			t.Errorf("call %d has the sequence %d", i, call.Request.Sequence)
		}
	}
	if slices.Sort(completed); !slices.Equal(completed, []int{0, 2}) {
		t.Errorf("it was told of the completion of %v", completed)
	}
	s.ExpectEvents("task.forced", 0)
}

func TestAStatedBudgetHoldsAndTheControllerChoosesTheOrder(t *testing.T) {
	s := tell(t, byURL)
	s.job.Disruption.MaxUnavailable, s.allow, s.Slow["db"] = structs.Budget{Number: 1}, []int{2, 1, 0}, true
	s.update()
	s.Wait(5 * time.Minute)
	s.expect("old old stop")
	s.expectBlocked("the disruption budget")

	// The approvals are stored, so a new leader that cannot reach the controller still has them.
	s.Controller = func(*taskcontrol.Call) *taskcontrol.Outcome { return nil }
	s.Elect()
	s.ExitStopping("db")
	s.Wait(3 * time.Second)
	s.expect("old stop new")

	s.Wait(shard.ApprovalLasts)
	s.ExitStopping("db")
	s.Wait(time.Minute)
	s.expect("old new new")
}

func TestAnAnswerIsIgnoredIfATaskFailedAfterItsCall(t *testing.T) {
	s := tell(t, byURL)
	var open *taskcontrol.Call
	s.Controller = func(call *taskcontrol.Call) *taskcontrol.Outcome { open = call; return nil }
	s.update()

	stale := open
	s.Sicken("db", 2, true)
	s.allow = []int{0}
	s.Answer(stale, *s.decide(stale))
	s.Wait(time.Second)
	if s.expect("old old old"); open == stale || !slices.Equal(open.Request.Unhealthy, []int{2}) {
		t.Errorf("the controller was not asked anew: %+v", open.Request)
	}
}

func TestAnApprovalLapsesWhenATaskFails(t *testing.T) {
	s := tell(t, byURL)
	s.job.Disruption.MaxUnavailable, s.allow, s.Slow["db"] = structs.Budget{Number: 1}, []int{0, 1}, true
	s.update()

	s.Controller = func(*taskcontrol.Call) *taskcontrol.Outcome { return nil }
	s.Sicken("db", 2, true)
	s.Sicken("db", 2, false)
	s.ExitStopping("db")
	s.Wait(10 * time.Second)
	s.expect("new old old")
}

func TestPastMaxDelayStopsAreForcedOneAtATime(t *testing.T) {
	for name, outcome := range map[string]*taskcontrol.Outcome{
		"hung": nil, "crashed": {Err: errors.New("connection refused")}, "lying": {Answer: structs.ControlAnswer{Ack: []string{"op-7"}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, byURL)
			s.Controller, s.Slow["db"] = func(*taskcontrol.Call) *taskcontrol.Outcome { return outcome }, true
			s.update()
			s.Wait(59 * time.Minute)
			s.expect("old old old")

			s.Wait(time.Minute)
			s.expect("stop old old")
			s.Slow["db"] = false
			s.Wait(time.Minute)
			s.expect("new new new")
			s.ExpectEvents("task.forced", 3)
		})
	}
}

func TestAnAlertWaitsForTheEntitlementsCeiling(t *testing.T) {
	s := tell(t, structs.TaskControl{URL: "http://controller", MaxDelay: structs.Duration(time.Minute), OnDeadline: structs.OnDeadlineAlert})
	s.Apply(structs.Entitlement{Name: "default", MaxDelay: new(structs.Duration(10 * time.Minute))})
	s.update()
	s.Wait(9 * time.Minute)
	s.expect("old old old")
	s.ExpectEvents("controller.overdue", 3)

	s.Wait(2 * time.Minute)
	s.expect("new new new")
}

func TestARefusalThatRepeatsItselfIsNotLoggedAndRetryAfterIsKept(t *testing.T) {
	s := tell(t, byURL)
	s.update()
	entries := s.Shard.Applied()
	if s.Wait(time.Minute); s.Shard.Applied() != entries {
		t.Errorf("%d entries were logged", s.Shard.Applied()-entries)
	}

	calls := 0
	s.Controller = func(*taskcontrol.Call) *taskcontrol.Outcome {
		calls++
		return &taskcontrol.Outcome{Answer: structs.ControlAnswer{RetryAfter: structs.Duration(90 * time.Second)}}
	}
	if s.Wait(2 * time.Minute); calls != 2 || !s.expectBlocked("gives no reason").AskAgainAt.After(s.Shard.Now) {
		t.Errorf("it was called %d times", calls)
	}
}

func TestAnOperatorCanForce(t *testing.T) {
	s := tell(t, byURL)
	force := func(command shard.ForceJob) error {
		command.Job = pooltest.ID("db")
		defer s.Settle()
		return s.Shard.Try(fsm.Origin{}, &command, nil)
	}
	if err := force(shard.ForceJob{}); structs.CodeOf(err) != structs.CodeConflict {
		t.Errorf("with nothing waiting: %v", err)
	}

	s.Slow["db"] = true
	s.update()
	for _, step := range []struct {
		command shard.ForceJob
		want    string
	}{
		{shard.ForceJob{Indexes: []int{1}}, "old stop old"},
		{shard.ForceJob{}, "old stop old"},
		{shard.ForceJob{OverBudget: true}, "stop stop stop"},
	} {
		if err := force(step.command); err != nil {
			t.Fatal(err)
		}
		s.expect(step.want)
	}
	s.ExpectEvents("task.forced", 3)
}

func TestEveryCauseIsPutToTheController(t *testing.T) {
	for cause, bring := range map[structs.Cause]func(*story){
		structs.CauseRestart:   func(s *story) { s.Shard.Do(&shard.RestartJob{Job: pooltest.ID("db")}, nil) },
		structs.CauseScaleDown: func(s *story) { s.Scale("db", 2) },
		structs.CauseStop:      func(s *story) { s.Shard.Do(&shard.StopJob{Job: pooltest.ID("db")}, nil) },
		structs.CauseLost:      func(s *story) { s.Join("east", "d"); s.Judge("a", true) },
		structs.CauseQuota:     func(s *story) { s.Apply(pooltest.Machines("default", 2)) },
		structs.CauseRecall: func(s *story) {
			s.Apply(pooltest.Machines("owner", 1))
			s.Submit(pooltest.Service("owner/web", 1, 4))
		},
		structs.CausePreempt: func(s *story) {
			web := pooltest.Service("web", 1, 4)
			web.Priority = new(90)
			s.Submit(web)
		},
	} {
		s := tell(t, byURL)
		placements := func() (ids []uint64) {
			for _, task := range s.Job("db").Tasks() {
				ids = append(ids, task.Placement.ID)
			}
			return ids
		}
		before := placements()

		bring(s)
		s.Wait(5 * time.Minute)
		last := s.calls[len(s.calls)-1].Request
		if !slices.Equal(placements(), before) || len(last.Request) == 0 || last.Request[0].Cause != cause {
			t.Fatalf("%s: the last call was %+v: %s", cause, last, s)
		}

		s.allow = []int{0, 1, 2}
		if s.Wait(5 * time.Second); slices.Equal(placements(), before) {
			t.Errorf("%s: nothing came of the approval: %s", cause, s)
		}
	}
}

func TestARecallOverrulesTheControllerAtItsOwnDeadline(t *testing.T) {
	s := tell(t, structs.TaskControl{URL: "http://controller", OnDeadline: structs.OnDeadlineAlert})
	s.Apply(pooltest.Machines("owner", 1))
	s.Run(pooltest.Service("owner/web", 1, 4))
	s.Wait(10 * time.Minute)
	s.ExpectPlaced("owner/web", 1)
	s.ExpectEvents("task.forced", 1)
}

func TestACommandIsRunOnlyForStopsThatCouldBegin(t *testing.T) {
	s := tell(t, structs.TaskControl{Command: []string{"./may-i-stop"}})
	s.allow, s.Slow["db"] = []int{1, 2}, true
	s.update()
	s.expect("old stop old")

	s.calls = nil
	if s.Wait(time.Minute); len(s.calls) > 0 {
		t.Errorf("task %d was asked while the budget was spent", s.calls[0].Task.Index)
	}

	s.Slow["db"] = false
	s.Wait(time.Minute)
	s.expect("old new new")
	s.expectBlocked("its task_control command refuses: busy")

	// A task that is lost has nobody to ask.
	s.Join("east", "d")
	s.Judge("a", true)
	s.expect("new new new")
}

func TestAJobThatServesTheControllerIsCalledAtAHealthyTask(t *testing.T) {
	s := tell(t, structs.TaskControl{Job: "boss", Port: "http", Path: "/decide"})
	s.allow = []int{0, 1, 2}
	s.update()
	s.expectBlocked("the controller in job boss does not answer: job default/boss does not exist")
	s.ExpectEvents("controller.failed", 1)

	boss := pooltest.Service("boss", 1, 0)
	boss.Ports = []structs.Port{{Name: "admin"}, {Name: "http"}}
	s.Join("east", "d")
	s.Run(boss)
	if s.expect("new new new"); s.calls[0].URL != fmt.Sprintf("http://127.0.0.1:%d/decide", s.Job("boss").Task(0).Placement.Ports[1]) {
		t.Errorf("it was called at %s", s.calls[0].URL)
	}

	// In a ring, each would gate its own replacement.
	boss.TaskControl, s.allow = &structs.TaskControl{Job: "db", Port: "http"}, nil
	s.Run(boss)
	s.update()
	s.Wait(time.Minute)
	s.expect("new new new")
}
