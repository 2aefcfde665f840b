package shard

import (
	"time"

	"github.com/twine/twine/structs"
)

// beginRollout starts the rollout that the user's command waits for. Every write
// gets one, so that success always means that the tasks are well now. Tasks that
// were backing off get a fresh try, so that a fix is not held up by what it fixes.
func (tx *txn) beginRollout(job *Job, changed bool) structs.JobChange {
	if changed || job.Rollout.State != structs.RolloutRunning {
		job.Rollout = structs.Rollout{
			Revision:  job.Rollout.Revision + 1,
			State:     structs.RolloutRunning,
			StartedAt: tx.step.Now,
		}
		job.StopFirst = StopFirst{}
		if job.Newest().Spec.Gang && job.Tally.Placed > 0 {
			tx.ownerChanged(TopicRoom, "") // It has asked anew, so an older gang that waits may now take its place.
		}
		job.editTasks(func(_ int, task *Task) bool {
			task.RetryAt = time.Time{}
			if job.Type() != structs.JobBatch {
				task.Failures = 0
			}
			if job.Type() == structs.JobSystem && task.Placement.Unconfirmed {
				task.Canary = false // It cannot move. Only a user has another take its place, since the version may be what felled the machine.
			}
			return true
		})
	}
	if job.AwaitsImages() {
		tx.changed(TopicImages, job.Name)
	}
	tx.holdForSecrets(job)

	change := tx.changeOf(job, changed)
	change.Warnings = job.suspendedWarning()
	return change
}

func (tx *txn) changeOf(job *Job, changed bool) structs.JobChange {
	change := structs.JobChange{
		JobID:    structs.JobID{Entitlement: tx.Name, Name: job.Name},
		Outcome:  structs.OutcomeUnchanged,
		Version:  job.Newest().Number,
		Count:    job.Size(),
		Revision: job.Rollout.Revision,
	}
	if changed {
		change.Outcome = structs.OutcomeUpdated
	}
	return change
}

func (tx *txn) endRollout(job *Job, state structs.RolloutState, reason string) bool {
	if state == "" || state == job.Rollout.State || (job.Stopped && job.Tally.Placed > 0) {
		return false
	}
	job.Rollout.State, job.Rollout.Reason = state, reason
	job.concludeVersion(tx.step.Now)

	switch {
	case state == structs.RolloutHalted:
		tx.jobEvent("rollout.halted", job, "halted: "+reason)
	case job.Deleting:
		tx.removeJob(job)
		tx.followWithStep(job)
		tx.jobEvent("job.deleted", job, "was deleted")
	case job.Stopped:
		tx.jobEvent("rollout.completed", job, "has stopped")
	case job.Dormant():
		tx.jobEvent("rollout.completed", job, "is scheduled")
	case job.Type() == structs.JobBatch:
		tx.jobEvent("rollout.completed", job, "has succeeded")
	default:
		tx.jobEvent("rollout.completed", job, "is healthy")
	}
	tx.concludeStep(job)
	tx.concludeLaunch(job)
	return true
}
