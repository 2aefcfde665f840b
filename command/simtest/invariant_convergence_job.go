package simtest

import (
	"cmp"
	"fmt"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

var (
	markWaitsForRoom   = newMark("at rest, a task waits for room")
	markWaitsForBudget = newMark("at rest, an operation waits for the budget")
	markWaitsForFit    = newMark("at rest, a task goes on because its new version would not fit")
	markHaltStands     = newMark("at rest, a rollout stays halted")
	markHaltRetried    = newMark("a user runs a halted job again, once its cause has passed")
)

// settling judges one job of a cluster that is at rest.
type settling struct {
	w   *world
	e   *shard.Entitlement
	job *shard.Job

	// hindered says that something true keeps the rollout from completing.
	hindered bool
	// heldBack says that a task is not replaced only because the rollout is halted.
	heldBack bool
}

func (s *settling) complaint() string {
	job := s.job

	var complaint string
	switch {
	case job.Deleting:
		return "has not been deleted"
	case job.Stopped && countTasks(job, isPlaced) > 0:
		return "is stopped, and has tasks"
	case job.Stopped:
	case typeOf(job) == structs.JobSystem:
		complaint = s.systemComplaint()
	default:
		complaint = s.countedComplaint()
	}
	return cmp.Or(complaint, s.statusComplaint(), s.rolloutComplaint(complaint == ""))
}

func (s *settling) halted() bool { return s.job.Rollout.State == structs.RolloutHalted }

// nextSpec returns what a task would run if it were placed. A halted rollout spreads no further.
func (s *settling) nextSpec(task *shard.Task) *structs.Job {
	if s.halted() && task.Version != 0 && typeOf(s.job) != structs.JobBatch {
		return &s.job.Version(task.Version).Spec
	}
	return newestOf(s.job)
}

func (s *settling) hinder(mark Mark) string {
	s.hindered = true
	s.w.mark(mark)
	return ""
}

func (s *settling) countedComplaint() string {
	for index := range s.job.Span() {
		if complaint := s.taskComplaint(s.job.Task(index), index < s.job.Count); complaint != "" {
			return fmt.Sprintf("has task %d, which %s: %+v", index, complaint, *s.job.Task(index))
		}
	}
	return ""
}

func (s *settling) taskComplaint(task *shard.Task, wanted bool) string {
	running := isPlaced(task) && !isDown(s.e.Machine(task.Placement.Machine))

	switch {
	case running && typeOf(s.job) == structs.JobBatch:
		return "has not finished"
	case running:
		return s.runningComplaint(task, wanted)
	case !wanted && isPlaced(task):
		return "is surplus, and stays on a dead machine"
	case !wanted || task.Outcome == structs.TaskSucceeded:
		return ""
	case task.Outcome == structs.TaskFailed && task.Failures <= *newestOf(s.job).Retries:
		return "has failed with a retry left"
	case task.Outcome == structs.TaskFailed:
		s.hindered = true
		return ""
	case hasPlace(s.w.ledger.pool, s.e, s.nextSpec(task), task):
		return "waits although a machine has room"
	}
	return s.hinder(markWaitsForRoom)
}

func (s *settling) systemComplaint() string {
	homes := map[string]*shard.Task{}
	for _, task := range s.job.Tasks() {
		if isPlaced(task) {
			homes[task.Placement.Machine] = task
		} else {
			homes[task.Last.Machine] = task
		}
	}

	for machine := range s.e.Machines() {
		if isDown(machine) {
			continue
		}
		if !meets(machine, newestOf(s.job)) && homes[machine.ID] == nil {
			continue
		}

		switch task := cmp.Or(homes[machine.ID], &shard.Task{}); {
		case isPlaced(task):
			if complaint := s.runningComplaint(task, true); complaint != "" {
				return fmt.Sprintf("has a task on %s, which %s: %+v", machine.Name, complaint, *task)
			}
		case !meets(machine, newestOf(s.job)):
			return "keeps the record of a task on " + machine.Name + ", which does not meet require"
		case hasRoom(s.e, machine, &s.nextSpec(task).TaskSpec, nil):
			return "has no task on " + machine.Name + ", which has room"
		default:
			s.hinder(markWaitsForRoom)
		}
	}

	return ""
}

func (s *settling) runningComplaint(task *shard.Task, wanted bool) string {
	job, newest, machine := s.job, newestOf(s.job), s.e.Machine(task.Placement.Machine)
	system := typeOf(job) == structs.JobSystem
	misplaced := !meets(machine, newest) && (system || !outdated(job, task))
	fits := func() bool {
		if system {
			return misplaced || hasRoom(s.e, machine, &newest.TaskSpec, task)
		}
		return hasPlace(s.w.ledger.pool, s.e, newest, task)
	}

	switch {
	case wanted && !outdated(job, task) && !task.Placement.RestartWanted && !misplaced:
		s.hindered = s.hindered || !isHealthy(task)
		if task.Operation != nil {
			return "has an operation without a cause"
		}
		return ""
	case isHealthy(task) && countTasks(job, isHealthy) <= fewestAllowed(job):
		return s.hinder(markWaitsForBudget)
	case (isHealthy(task) || s.halted() || misplaced) && wanted && !fits():
		return s.hinder(markWaitsForFit)
	case wanted && s.halted() && !misplaced:
		s.heldBack = true
		return ""
	}
	return "is due to stop, and nothing holds it"
}

// statusComplaint checks that the job's status explains each wait.
func (s *settling) statusComplaint() string {
	status, _, err := view.JobStatus(s.w.ledger.pool, s.e, s.job, structs.Page{Limit: 100})
	if err != nil {
		return "has no status: " + err.Error()
	}

	if status.Pending > 0 && status.Waiting == "" && !s.halted() {
		return "has pending tasks, and its status does not say why"
	}
	for _, task := range status.Tasks {
		if task.Operation != nil && !task.Operation.Started && task.Operation.BlockedBy == "" {
			return fmt.Sprintf("has an operation on task %d, and its status does not say what holds it", task.Index)
		}
	}
	return ""
}

func (s *settling) rolloutComplaint(tasksAreWell bool) string {
	switch {
	case !tasksAreWell:
	case s.hindered:
		s.w.markIf(s.halted(), markHaltStands)
	case s.heldBack:
		// What halted it has passed, so the same file must now roll out.
		s.w.mark(markHaltRetried)
		file := *newestOf(s.job)
		if file.Type != structs.JobSystem {
			file.Count = new(s.job.SubmittedCount)
		}
		s.w.users.run(file)
		return "halts again and again, for no lasting reason"
	case s.job.Rollout.State != structs.RolloutComplete:
		return fmt.Sprintf("is as it should be, and its rollout is %+v", s.job.Rollout)
	}
	return ""
}
