package shard

import (
	"cmp"
	"fmt"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// The commands here say what a job is to be, and answer with a structs.JobChange.
// They stop no task: the scheduler turns them into operations, which pass the gate.

// ScaleJob sets a job's size.
type ScaleJob struct {
	Job   structs.JobID `codec:"job"`
	Count int           `codec:"count"`
}

// Kind implements fsm.Command.
func (*ScaleJob) Kind() string { return "job.scale" }

// Apply implements fsm.Command.
func (c *ScaleJob) Apply(step *fsm.Step, s *State) (any, error) {
	return writeJob(step, s, c.Job, func(tx *txn, job *Job) (any, error) {
		if err := tx.CheckScale(job, c.Count); err != nil {
			return nil, err
		}

		if job.Count != c.Count {
			tx.jobEvent("job.scaled", job, fmt.Sprintf("was scaled from %d to %d", job.Count, c.Count))
		}
		change := tx.scale(job, c.Count)
		if job.Autoscaled() {
			change.Warnings = append(change.Warnings, "the job is autoscaled, so it keeps this size only while its load needs it")
		}
		return change, nil
	})
}

// scale gives the job the count, and begins the rollout that brings it there.
func (tx *txn) scale(job *Job, count int) structs.JobChange {
	changed, before := job.Count != count, job.Rollout
	if changed {
		tx.resize(job, count)
	}
	change := tx.beginRollout(job, changed)

	switch proven := job.Version(job.Proven); {
	case job.Stopped:
		change.Warnings = []string{"the job is stopped, and has this size once it is run or restarted"}

	case before.State == structs.RolloutHalted && job.Preparing():
		job.Rollout.State, job.Rollout.Reason = before.State, before.Reason
		change.Warnings = []string{fmt.Sprintf("version %d stays halted: its %s", job.Newest().Number, job.Newest().Unprepared())}

	case before.State == structs.RolloutHalted && proven != nil && proven.Hash != job.Newest().Hash:
		// Whoever adds tasks during an incident does not mean to spread the version that caused it.
		job.Rollout.State, job.Rollout.Reason = before.State, before.Reason
		change.Warnings = []string{fmt.Sprintf("the rollout of version %d stays halted, and new tasks run version %d",
			job.Newest().Number, proven.Number)}
	}
	return change
}

// CheckScale says why a job cannot have the count. Servers ask before the log, and the shard again.
func (e *Entitlement) CheckScale(job *Job, count int) error {
	if err := e.checkSettled(job); err != nil {
		return err
	}
	if job.Type() == structs.JobSystem {
		return structs.Errorf(structs.CodeConflict,
			"%s/%s is a system job: it has one task on each machine, and cannot be scaled", e.Name, job.Name)
	}
	if err := structs.ValidateGangSize(count); err != nil && job.Newest().Spec.Gang {
		return err
	}
	return cmp.Or(e.checkBounds(job, count), e.CheckGrowth(count-job.Count))
}

// RestartJob asks for a new run of the tasks with the indexes, or of all. It also
// starts a stopped job, and runs finished batch work again.
type RestartJob struct {
	Job     structs.JobID `codec:"job"`
	Indexes []int         `codec:"indexes,omitempty"`
}

// Kind implements fsm.Command.
func (*RestartJob) Kind() string { return "job.restart" }

// Apply implements fsm.Command.
func (c *RestartJob) Apply(step *fsm.Step, s *State) (any, error) {
	return writeJob(step, s, c.Job, func(tx *txn, job *Job) (any, error) {
		if err := tx.checkSettled(job); err != nil {
			return nil, err
		}
		if job.Deleting || (job.Stopped && len(c.Indexes) > 0) {
			return nil, structs.Errorf(structs.CodeConflict, "job %s is stopped: start it with `twine job run`", c.Job)
		}
		if job.Preparing() && !job.Stopped {
			return nil, structs.Errorf(structs.CodeConflict,
				"job %s has a version whose %s: let that pass, or revert the job", c.Job, job.Newest().Unprepared())
		}
		if err := tx.checkStepName(&job.Newest().Spec, nil); err != nil && job.Preparing() {
			return nil, err
		}

		chosen := map[int]bool{}
		for _, index := range c.Indexes {
			if !job.Has(index) {
				return nil, NoTask(c.Job, index)
			}
			chosen[index] = true
		}

		if job.Dormant() && !job.Stopped {
			return nil, structs.Errorf(structs.CodeConflict, "job %s waits for its next tick: `twine job launch` runs it now", c.Job)
		}

		if job.Stopped {
			tx.reschedule(job, nil)
		}
		if job.Type() == structs.JobBatch && len(chosen) == 0 {
			tx.refreshSecrets(job)
		}
		job.Stopped = false
		job.runAgain(chosen)
		tx.jobEvent("job.restarted", job, "was asked to restart")
		tx.followWithStep(job)
		return tx.beginRollout(job, true), nil
	})
}

// runAgain asks for a new run of the chosen tasks, or with none of all. The job must be the caller's own copy.
func (j *Job) runAgain(chosen map[int]bool) {
	j.editTasks(func(index int, task *Task) bool {
		if len(chosen) == 0 || chosen[index] {
			task.Placement.RestartWanted = task.Placed()
			task.Outcome, task.Failures = "", 0
		}
		return true
	})
}

// StopJob stops all of a job's tasks. With Delete, the job is removed once they have exited.
type StopJob struct {
	Job    structs.JobID `codec:"job"`
	Delete bool          `codec:"delete,omitempty"`
}

// Kind implements fsm.Command.
func (*StopJob) Kind() string { return "job.stop" }

// Apply implements fsm.Command.
func (c *StopJob) Apply(step *fsm.Step, s *State) (any, error) {
	return writeJob(step, s, c.Job, func(tx *txn, job *Job) (any, error) {
		change := tx.stop(job, c.Delete)
		tx.followWithStep(job)

		if unreached := tx.countOnDownMachines(job); unreached > 0 {
			change.Warnings = []string{fmt.Sprintf(
				"%d of its tasks may still run on machines that are down, which stop them when they return", unreached)}
		}
		return change, nil
	})
}

func (tx *txn) stop(job *Job, deleting bool) structs.JobChange {
	if !job.Stopped {
		tx.jobEvent("job.stopped", job, "was asked to stop")
	}

	changed := !job.Stopped || (deleting && !job.Deleting)
	job.Stopped, job.Deleting = true, job.Deleting || deleting
	tx.setSuspended(job, false)
	tx.endLaunch(job, structs.LaunchStopped, "")
	job.Timetable.Queued = time.Time{}
	return tx.beginRollout(job, changed)
}

// countOnDownMachines counts the tasks that are on a down machine, or were given up on one that is not known to be back.
func (e *Entitlement) countOnDownMachines(job *Job) (count int) {
	for _, task := range job.Tasks() {
		_, machine := task.NewestPlacement()
		held := e.Machine(machine)
		unended := task.Placed() || (task.Last != nil && task.Last.State == structs.TaskUnknown)
		if (held == nil || held.Down()) && unended && job.SpecOf(task).Lease == 0 {
			count++
		}
	}
	return count
}

// NoJob returns the error for a job that does not exist.
func NoJob(id structs.JobID) error {
	return structs.Errorf(structs.CodeNotFound, "job %s does not exist: see `twine job list`", id)
}

// NoTask returns the error for an index that a job does not have.
func NoTask(id structs.JobID, index int) error {
	return structs.Errorf(structs.CodeNotFound, "job %s has no task with index %d: see `twine job status`", id, index)
}

// Has reports whether the job has a task with the index, placed or not.
func (j *Job) Has(index int) bool {
	return index >= 0 && (index < j.Count || j.tasks.get(index) != nil) && j.Holds(index)
}

func writeJob(step *fsm.Step, s *State, id structs.JobID, apply func(*txn, *Job) (any, error)) (any, error) {
	return write(step, s, id.Entitlement, func(tx *txn) (any, error) {
		if tx.Job(id.Name) == nil {
			return nil, NoJob(id)
		}
		if err := tx.checkNotStep(tx.Job(id.Name)); err != nil {
			return nil, err
		}
		return apply(tx, tx.editJob(id.Name))
	})
}

// resize sets the count, and forgets the surplus tasks that hold nothing.
func (tx *txn) resize(job *Job, count int) {
	tx.wantedTasks += count - job.Count
	if count < job.Count {
		job.editTasks(func(index int, task *Task) bool { return index < count || task.Placed() })
	}
	job.Count = count
}
