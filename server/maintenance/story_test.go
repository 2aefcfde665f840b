package maintenance_test

import (
	"testing"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/taskcontrol"
	"github.com/twine/twine/server/view/viewtest"
	"github.com/twine/twine/structs"
)

// The window of a story starts in an hour.
const (
	untilLead = 50 * time.Minute
	lead      = 10 * time.Minute
	duration  = 30 * time.Minute
	grace     = 2 * time.Minute
)

// story has a job "db", whose controller gives each task that it has notice of the action, and approves unless it refuses.
type story struct {
	*pooltest.World

	action   structs.MaintenanceAction
	refuses  bool
	requests []*structs.ControlRequest
}

// tell fills machine a with the job, and leaves b free.
func tell(t *testing.T, job structs.Job, action structs.MaintenanceAction) *story {
	s := &story{World: pooltest.New(t), action: action}
	s.Controller, s.Twice = s.decide, true
	s.Join("rack=r1", "a")
	s.Run(job)
	s.Join("rack=r2", "b")
	return s
}

func controlled(count int) structs.Job {
	job := pooltest.Service("db", count, 4/count)
	job.TaskControl = &structs.TaskControl{URL: "http://controller"}
	return job
}

func (s *story) decide(call *taskcontrol.Call) *taskcontrol.Outcome {
	s.requests = append(s.requests, call.Request)
	outcome := &taskcontrol.Outcome{}
	for _, operation := range call.Request.Request {
		if !s.refuses {
			outcome.Answer.Ack = append(outcome.Answer.Ack, operation.ID)
		}
	}
	for _, notice := range call.Request.AdvanceNotices {
		for _, task := range notice.Tasks {
			if s.action != "" {
				outcome.Answer.Notices = append(outcome.Answer.Notices, structs.ControlChoice{ID: notice.ID, Task: task, Action: s.action})
			}
		}
	}
	return outcome
}

func scheduling(after time.Duration, loses structs.Loss) *root.ScheduleWindow {
	request := structs.ScheduleMaintenanceRequest{After: new(structs.Duration(after)), Duration: structs.Duration(duration), Loses: loses}
	request.Topology = "rack=r1"
	return &root.ScheduleWindow{Request: request}
}

func (s *story) schedule(loses structs.Loss) (window structs.Window) {
	s.T.Helper()
	s.Root.Do(scheduling(time.Hour, loses), &window)
	s.Wait(time.Second)
	return window
}

func (s *story) placement() uint64 { return s.Job("db").Task(0).Placement.ID }

func (s *story) status() structs.TaskStatus {
	s.T.Helper()
	return viewtest.Status(s.World, "db").Tasks[0]
}

func (s *story) task() *shard.Task { return s.Job("db").Task(0) }

func expect[V comparable](t *testing.T, what string, got, want V) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
