package checkup

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

const (
	// Batch work is meant to queue.
	servicePatience = time.Minute
	batchPatience   = time.Hour

	rolloutPatience = time.Hour
	gatePatience    = time.Hour

	// manyFailures in a row make a task one that keeps failing.
	manyFailures = 3
)

// troubles counts tasks.
type troubles struct {
	// waiting have had no machine for too long. gated have an operation that has not started, and blocked have had it for too long.
	waiting, failing, unkillable, gated, blocked tasks
}

func (s *survey) entitlement(e *shard.Entitlement) {
	if s.troubles[e.Name] == nil {
		s.troubles[e.Name] = &troubles{}
	}
	sum := s.troubles[e.Name]

	for job := range e.Jobs() {
		s.jobs++
		t := s.countTasks(e, job)
		sum.failing, sum.gated = sum.failing+t.failing, sum.gated+t.gated

		name := e.Name + "/" + job.Name
		s.taskFindings(name, job, t)
		if !job.Stopped {
			s.jobFindings(name, job)
		}
	}
	s.volumes(e)
}

func (s *survey) countTasks(e *shard.Entitlement, job *shard.Job) (t troubles) {
	patience := servicePatience
	if job.Type() == structs.JobBatch {
		patience = batchPatience
	}
	overdue := job.HoldsMachines() && !job.Stopped && !job.Suspended && !job.Leaving() && !job.Dormant() &&
		s.now.Sub(job.Rollout.StartedAt) > patience

	neverPlaced := job.HeldCount()
	for index, task := range job.Tasks() {
		failing := job.Type() != structs.JobBatch && !job.Stopped && !task.Healthy() &&
			max(task.Failures, task.Placement.Run.Failures) >= manyFailures
		if failing {
			t.failing++
		}
		if job.Wants(index) {
			neverPlaced--
			if overdue && !failing && e.Unhoused(task) && s.now.Sub(task.UnavailableSince) > patience {
				t.waiting++
			}
		}

		if task.Placement.Run.Unkillable {
			t.unkillable++
		}
		if task.Waiting() != "" {
			if t.gated++; s.blocked(task.Operation) {
				t.blocked++
			}
		}
	}

	if overdue {
		t.waiting += tasks(max(0, neverPlaced))
	}
	return t
}

// blocked leaves out the steps of a rollout, which wait their turn, and stops that other findings cover or nobody needs.
func (s *survey) blocked(operation *shard.Operation) bool {
	cause := operation.Cause
	ordinary := cause.Rolls() || cause.Relocates() || cause == structs.CauseLost || cause == structs.CauseMaintenance
	return operation.Approval.Alerted || !ordinary && s.now.Sub(operation.CreatedAt) > gatePatience
}

func (s *survey) taskFindings(name string, job *shard.Job, t troubles) {
	note := func(k *Kind, count tasks) {
		if count > 0 {
			s.found.add(k, name, "%s", count)
		}
	}

	note(tasksWaiting, t.waiting)
	note(tasksFailing, t.failing)
	note(tasksUnkillable, t.unkillable)
	note(stopsBlocked, t.blocked)
	if job.Control.Failed {
		note(controllerFailing, t.gated)
	}
}

func (s *survey) jobFindings(name string, job *shard.Job) {
	if job.Type() == structs.JobBatch {
		launches := job.Timetable.Launches
		ended := slices.IndexFunc(launches, func(l structs.Launch) bool {
			return l.State == structs.LaunchFailed || l.State == structs.LaunchSucceeded
		})
		if ended >= 0 && launches[ended].State == structs.LaunchFailed {
			s.found.add(launchFailed, name, "%s ago", span(s.now.Sub(launches[ended].EndedAt)))
		}
		return
	}

	// One that has never been healthy is a rollout's trouble, and one that moves may serve from its other half.
	serves := job.Tally.Healthy+job.Tally.Unconfirmed > 0
	promised := job.Type() == structs.JobService && !job.Suspended && !job.Opportunistic()
	if promised && job.Count > 0 && job.Proven > 0 && job.Move == nil && !serves {
		s.found.add(serviceDown, name, "it is to have %s", tasks(job.Count))
	}
	if holding := job.Autoscaling; job.Autoscaled() && holding.Holding != "" && s.now.Sub(holding.HoldingSince) > servicePatience {
		s.found.add(autoscaleHolding, name, "%s", holding.Holding)
	}

	switch rollout, took := job.Rollout, s.now.Sub(job.Rollout.StartedAt); {
	case rollout.State == structs.RolloutHalted:
		s.found.add(rolloutHalted, name, "at version %d", job.Newest().Number)
	case rollout.AwaitsPromotion:
		s.found.add(rolloutPaused, name, "of version %d", job.Newest().Number)
	case rollout.State == structs.RolloutRunning && took > rolloutPatience:
		s.found.add(rolloutSlow, name, "for %s", span(took))
	}
}

func (s *survey) volumes(e *shard.Entitlement) {
	var jobs []string
	lost := map[string]int{}
	for _, volume := range e.VolumesAfter("") {
		if state := e.VolumeStatus(volume).State; state == structs.VolumeMissing || state == structs.VolumeUnreachable {
			if lost[volume.Job]++; lost[volume.Job] == 1 {
				jobs = append(jobs, volume.Job)
			}
		}
	}

	for _, job := range jobs {
		s.found.add(volumesLost, e.Name+"/"+job, "%d of its volumes", lost[job])
	}
}
