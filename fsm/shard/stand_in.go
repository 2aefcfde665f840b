package shard

import (
	"time"

	"github.com/twine/twine/structs"
)

// A stand-in is a task beyond its job's count, which serves while another is replaced. To the shard it is
// a surplus task like any other: it has an index of its own, counts as available, and leaves by a scale-down.

// StopFirst says why a job with start_first replaces its tasks without stand-ins.
type StopFirst struct {
	Reason string `codec:"reason"`
	// Lasting says that no stand-in is tried again while any of the job's tasks waits to be replaced.
	Lasting bool `codec:"lasting,omitempty"`
}

// StartsFirst reports whether the job may have stand-ins.
func (j *Job) StartsFirst() bool {
	return j.Newest().Spec.Update.StartFirst && !j.Stopped && j.Move == nil
}

// MayStandIn reports whether a new stand-in may have the index.
func (j *Job) MayStandIn(index int) bool {
	return j.StartsFirst() && index >= j.Count && !j.Has(index)
}

// DeservesStandIn reports whether a stop for the cause would take away a task that serves, and is in no hurry.
func (j *Job) DeservesStandIn(task *Task, cause structs.Cause, now time.Time) bool {
	return j.StartsFirst() && cause.StartsFirst() && task.Healthy() && (task.Waiting() != cause || !task.Operation.Overdue(now))
}

// AwaitsStandIn reports whether such a stop must leave the job its full count of available tasks.
func (j *Job) AwaitsStandIn(task *Task, cause structs.Cause, now time.Time) bool {
	return j.StopFirst.Reason == "" && j.DeservesStandIn(task, cause, now)
}

// setStopFirst takes the scheduler's word, if it has any, on whether stand-ins can be had.
func (tx *txn) setStopFirst(job *Job, verdict *StopFirst) bool {
	if verdict == nil || *verdict == job.StopFirst {
		return false
	}
	if job.StopFirst = *verdict; verdict.Reason != "" {
		tx.jobEvent("job.stops_first", job, "stops tasks before their replacements start, since "+verdict.Reason)
	}
	return true
}
