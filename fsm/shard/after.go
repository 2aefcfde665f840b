package shard

import (
	"fmt"

	"github.com/twine/twine/structs"
)

// AwaitsJobs reports whether the job is to run, and its newest version waits for those in its after.
func (j *Job) AwaitsJobs() bool { return j.Newest().AwaitsJobs && !j.Stopped }

// awaitJobs says whether a version that is being added must wait. One that runs the same as
// the newest goes on where that is, and a scheduled job waits at each launch instead.
func (j *Job) awaitJobs(added *Version) bool {
	switch {
	case len(added.Spec.After) == 0:
		return false
	case len(j.Versions) > 0 && (j.Newest().Hash == added.Hash || added.Spec.Schedule != nil):
		return j.Newest().AwaitsJobs && (added.Spec.Schedule == nil || j.Timetable.Underway)
	}
	return added.Spec.Schedule == nil
}

// Awaited says how a job stands that the given one still waits for, and whether that has failed. It is "" when all are ready.
func (a *Account) Awaited(job *Job) (what string, failed bool) {
	for _, name := range job.Newest().Spec.After {
		how, bad := unready(a.Job(name))
		if how != "" && (what == "" || (bad && !failed)) {
			what, failed = fmt.Sprintf("job %s/%s, which %s", a.Name, name, how), bad
		}
	}
	return what, failed
}

func unready(job *Job) (how string, failed bool) {
	switch {
	case job == nil:
		return "does not exist", false
	case job.Stopped:
		return "is stopped", false
	case job.Rollout.State == structs.RolloutHalted:
		return "has halted: " + job.Rollout.Reason, true
	case job.Type() != structs.JobBatch && (job.Rollout.State != structs.RolloutComplete || job.Tally.Healthy == 0):
		return "is not healthy yet", false
	case job.Type() == structs.JobBatch && !job.succeeded():
		return "has not succeeded yet", false
	}
	return "", false
}

func (j *Job) succeeded() bool {
	if j.Newest().Spec.Schedule != nil {
		return j.Timetable.newestRun().State == structs.LaunchSucceeded
	}
	return j.Rollout.State == structs.RolloutComplete
}

// passJobs lets a version go on, if the jobs that it waits for are ready.
func (tx *txn) passJobs(job *Job) bool {
	if what, _ := tx.Awaited(job); what != "" || !job.AwaitsJobs() {
		return false
	}

	job.editNewest(func(version *Version) {
		if version.AwaitsJobs = false; version.Outcome == structs.VersionHalted {
			version.Outcome, version.Reason = "", ""
		}
	})
	tx.beginRollout(job, false)
	job.Rollout.PreparedAt = tx.step.Now
	tx.jobEvent("rollout.prepared", job, "goes on, since the jobs that it waited for are ready")
	tx.followWithStep(job)
	return true
}
