package shard

import (
	"slices"
	"time"

	"github.com/twine/twine/structs"
)

// Scheduler returns the name of the scheduler that has charge of the job now.
func (j *Job) Scheduler() string {
	switch named := j.Newest().Spec.Scheduler; {
	case named == nil:
		return structs.BuiltInScheduler
	case named.Fallback != "" && j.FellBackFrom == named.Name:
		return named.Fallback
	default:
		return named.Name
	}
}

// Delegated reports whether an application scheduler has charge of the job.
func (j *Job) Delegated() bool { return j.Scheduler() != structs.BuiltInScheduler }

// Names reports whether the scheduler is the job's, or its fallback.
func (j *Job) Names(scheduler string) bool {
	named := j.Newest().Spec.Scheduler
	return named != nil && (named.Name == scheduler || named.Fallback == scheduler)
}

// Unattended reports whether the scheduler that has charge of the job is away, so that a task which stopped would stay down.
func (a *Account) Unattended(job *Job) bool {
	return job.Delegated() && !a.Scheduler(job.Scheduler()).Active
}

// FallsBackAt returns when the job goes to its fallback if its scheduler stays away, or the zero time.
func (a *Account) FallsBackAt(job *Job) time.Time {
	newest := job.Newest()
	named := newest.Spec.Scheduler
	if named == nil || named.Fallback == "" || job.FellBackFrom == named.Name || job.Stopped {
		return time.Time{}
	}

	record := a.Scheduler(named.Name)
	if record.Active {
		return time.Time{}
	}
	return slices.MaxFunc([]time.Time{record.Since, newest.CreatedAt}, time.Time.Compare).Add(named.FallbackAfter.Std())
}

func (tx *txn) fallBack(job *Job) bool {
	if at := tx.FallsBackAt(job); at.IsZero() || tx.step.Now.Before(at) {
		return false
	}

	named := job.Newest().Spec.Scheduler
	job.FellBackFrom = named.Name
	tx.jobEvent("job.fell_back", job, "goes to scheduler "+named.Fallback+", since "+named.Name+" is away")
	return true
}

// NeedsChoice reports whether a task needs a machine for the version, and may have any. One that has volumes
// somewhere has no choice, and so needs no scheduler. It may still have to wait for its RetryAt.
func (e *Entitlement) NeedsChoice(job *Job, index int, version *Version, now time.Time) bool {
	task := job.Task(index)
	if job.Suspended || !job.Wants(index) || !e.Unhoused(task) || !version.MayRun(task) || e.Home(job, version, index) != nil {
		return false
	}
	return !task.Placed() || (task.Operation != nil && !e.Withholds(job, task, now))
}
