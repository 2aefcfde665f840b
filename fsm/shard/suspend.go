package shard

import (
	"fmt"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// SuspendJob has a job's tasks frozen where they are or, with Resume, thawed. They keep their
// placements, so nothing passes the gate. It answers with a structs.JobChange.
type SuspendJob struct {
	Job    structs.JobID `codec:"job"`
	Resume bool          `codec:"resume,omitempty"`
}

// Kind implements fsm.Command.
func (*SuspendJob) Kind() string { return "job.suspend" }

// Apply implements fsm.Command.
func (c *SuspendJob) Apply(step *fsm.Step, s *State) (any, error) {
	return writeJob(step, s, c.Job, func(tx *txn, job *Job) (any, error) {
		if job.Suspended != c.Resume {
			return tx.changeOf(job, false), nil
		}
		if c.Resume {
			tx.setSuspended(job, false)
			tx.jobEvent("job.resumed", job, "was resumed")
			return tx.changeOf(job, true), nil
		}

		if err := tx.checkSettled(job); err != nil {
			return nil, err
		}
		if job.Stopped {
			return nil, structs.Errorf(structs.CodeConflict, "job %s is stopped, so it has nothing to suspend", c.Job)
		}
		tx.setSuspended(job, true)
		tx.jobEvent("job.suspended", job, "was suspended")

		change := tx.changeOf(job, true)
		if unreached := job.Tally.Unconfirmed; unreached > 0 {
			change.Warnings = []string{fmt.Sprintf("%d of its tasks are on machines that are down, and go on until those return", unreached)}
		}
		return change, nil
	})
}

func (tx *txn) setSuspended(job *Job, suspended bool) {
	if job.Suspended == suspended {
		return
	}
	if job.Suspended = suspended; !suspended {
		job.ResumedAt = tx.step.Now
	}

	tx.resend(job)
}

// Frozen reports whether the task is frozen, or is to be. It is then unhealthy through no fault of its version.
func (j *Job) Frozen(task *Task) bool { return j.Suspended || task.Placement.Run.Suspended }

// suspendedWarning is for a change that takes effect only once the job is resumed.
func (j *Job) suspendedWarning() []string {
	if !j.Suspended {
		return nil
	}
	return []string{"the job is suspended, so no task starts or is replaced until `twine job resume`"}
}
