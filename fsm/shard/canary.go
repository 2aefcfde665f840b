package shard

import (
	"fmt"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// Promotion says whether a version may go beyond its canaries. It is empty until somebody has said so.
type Promotion string

// The stages of a promotion.
const (
	// PromotionAsked means that the version goes on as soon as its canaries are available.
	PromotionAsked Promotion = "asked"
	PromotionDone  Promotion = "done"
)

// OnTrial reports whether only the job's canaries are to run its newest version. The other tasks are then to run its Fallback.
func (j *Job) OnTrial() bool {
	return j.Promotion != PromotionDone && j.Newest().Spec.Update.Canary > 0 && j.Fallback() != nil
}

// HeldBack reports whether the task is kept from the newest version until that is promoted.
func (j *Job) HeldBack(task *Task) bool { return !task.Canary && j.OnTrial() }

// RunsFallback reports whether a task that has been placed is held back, and runs what it should meanwhile.
func (j *Job) RunsFallback(task *Task) bool {
	return j.HeldBack(task) && j.Version(task.Version).Hash == j.Fallback().Hash
}

// Canaries counts the job's canaries, and those of them that are healthy with the newest version.
func (j *Job) Canaries() (chosen, healthy int) {
	for index, task := range j.Tasks() {
		if task.Canary && j.Wants(index) {
			if chosen++; task.Healthy() && j.IsCurrent(task) {
				healthy++
			}
		}
	}
	return chosen, healthy
}

// chooseCanaries marks those of the tasks that there is still a call for, and returns how many.
func (tx *txn) chooseCanaries(job *Job, indexes []int) (kept int) {
	if len(indexes) == 0 || !job.OnTrial() {
		return 0
	}

	chosen, _ := job.Canaries()
	for _, index := range indexes {
		task := *job.Task(index)
		if task.Canary || !job.Wants(index) || !job.Has(index) || chosen+kept >= job.Newest().Spec.Update.Canary {
			continue
		}

		if task.Version == 0 {
			task.Version, task.UnavailableSince = job.Proven, tx.step.Now
		}
		task.Canary, task.Failures, task.RetryAt = true, 0, time.Time{}
		job.setTask(index, &task)
		kept++
	}
	return kept
}

// judgeCanaries takes the scheduler's word, if it has any, on whether all canaries are available.
func (tx *txn) judgeCanaries(job *Job, available *bool) bool {
	if available == nil || !job.OnTrial() || job.Rollout.State != structs.RolloutRunning || *available == job.Rollout.AwaitsPromotion {
		return false
	}

	switch {
	case !*available:
		job.Rollout.AwaitsPromotion = false
	case !job.canariesHealthy():
		return false
	case job.Promotion == PromotionAsked || job.Newest().Spec.Update.AutoPromote:
		tx.promote(job)
	default:
		job.Rollout.AwaitsPromotion = true
		tx.jobEvent("rollout.paused", job, fmt.Sprintf("has healthy canaries of version %d, and awaits `twine job promote`", job.Newest().Number))
	}
	return true
}

func (j *Job) canariesHealthy() bool {
	chosen, healthy := j.Canaries()
	return chosen > 0 && healthy == chosen
}

// promote keeps the rollout's revision, so that whoever waits for it goes on waiting.
func (tx *txn) promote(job *Job) {
	job.Promotion, job.Rollout.AwaitsPromotion, job.Rollout.PromotedAt = PromotionDone, false, tx.step.Now
	job.editTasks(func(_ int, task *Task) bool {
		task.Canary, task.Failures, task.RetryAt = false, 0, time.Time{}
		return true
	})
	tx.jobEvent("rollout.promoted", job, fmt.Sprintf("goes on from its canaries to all tasks with version %d", job.Newest().Number))
}

// PromoteJob lets the newest version go beyond its canaries: now, or once they are available.
type PromoteJob struct {
	Job structs.JobID `codec:"job"`
	// Version, if set, must be the newest.
	Version int `codec:"version,omitempty"`
}

// Kind implements fsm.Command.
func (*PromoteJob) Kind() string { return "job.promote" }

// Apply implements fsm.Command.
func (c *PromoteJob) Apply(step *fsm.Step, s *State) (any, error) {
	return writeJob(step, s, c.Job, func(tx *txn, job *Job) (any, error) {
		if err := tx.checkSettled(job); err != nil {
			return nil, err
		}
		if why := c.obstacle(job); why != "" {
			return nil, structs.Errorf(structs.CodeConflict, "job %s %s", c.Job, why)
		}

		change := tx.changeOf(job, job.OnTrial())
		switch {
		case !job.OnTrial():
		case job.Rollout.AwaitsPromotion && job.canariesHealthy():
			tx.promote(job)
		default:
			job.Promotion, job.Rollout.AwaitsPromotion = PromotionAsked, false
			change.Warnings = []string{"not every canary has been healthy for min_healthy yet; the rollout goes on once they have"}
		}
		return change, nil
	})
}

// obstacle says why the job cannot be promoted, or is "". A promotion that is under way may be asked for again.
func (c *PromoteJob) obstacle(job *Job) string {
	switch newest := job.Newest().Number; {
	case job.Reverted != nil && (c.Version == 0 || c.Version == job.Reverted.From):
		return fmt.Sprintf("has nothing to promote: version %d failed, and was reverted: %s", job.Reverted.From, job.Reverted.Reason)
	case c.Version != 0 && c.Version != newest:
		return fmt.Sprintf("is at version %d, not %d: see `twine job history`", newest, c.Version)
	case job.Stopped:
		return "is stopped: start it with `twine job run`"
	case !job.OnTrial() && job.Rollout.PromotedAt.IsZero():
		return "has no canaries to promote: they come with an update of a job that sets update.canary"
	case job.Rollout.State == structs.RolloutHalted:
		return "has a halted rollout, which `twine job run` resumes: " + job.Rollout.Reason
	}
	return ""
}
