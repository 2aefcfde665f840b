package shard

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/twine/twine/structs"
)

// A version's before_rollout step runs as a batch job beside its parent. It has one index, so two
// runs of it never overlap on machines that answer. Only the commands on its parent change it.

// Preparing reports whether the newest version waits for secrets, images, other jobs or its step. The job then keeps to those that it has.
func (j *Job) Preparing() bool { return j.Newest().Unprepared() != "" }

// MayRun reports whether the task may be placed with the version. One that a change in place has brought to it runs the same already.
func (v *Version) MayRun(task *Task) bool {
	return v.Unprepared() == "" || (task.Version == v.Number && v.Spec.Schedule == nil)
}

// AwaitsOnlyStep reports whether all else that the version waits for is ready, so that its step may run.
func (v *Version) AwaitsOnlyStep() bool {
	return v.AwaitsStep != 0 && !v.AwaitsImages && !v.AwaitsJobs && len(v.LacksSecrets) == 0
}

// StepOf returns the job that runs, or last ran, the step of another. It may be nil.
func (e *Entitlement) StepOf(job *Job) *Job {
	if step := e.Job(structs.StepJobName(job.Name)); step != nil && step.Parent == job.Name {
		return step
	}
	return nil
}

// awaitedStep returns what a version that is being added must wait for. It shares the step of one that runs the same.
func (j *Job) awaitedStep(added *Version) int {
	if added.Spec.BeforeRollout == nil {
		return 0
	}

	if len(j.Versions) > 0 {
		for _, other := range []*Version{j.Version(j.Proven), j.Newest()} {
			if other != nil && other.Hash == added.Hash && reflect.DeepEqual(other.Spec.BeforeRollout, added.Spec.BeforeRollout) {
				return other.AwaitsStep
			}
		}
	}
	return added.Number
}

// checkStepName says why the name of a job's step is not free. Others are the jobs that come with it.
func (e *Entitlement) checkStepName(spec *structs.Job, others []structs.Job) error {
	if spec.BeforeRollout == nil {
		return nil
	}

	name := structs.StepJobName(spec.Name)
	beside := slices.ContainsFunc(others, func(job structs.Job) bool { return job.Name == name })
	if old := e.Job(name); beside || (old != nil && old.Parent == "") {
		return structs.Errorf(structs.CodeConflict,
			"job %s needs the name %s for its before_rollout step, and another job has it: delete or rename that one", spec.ID(), name)
	}
	return nil
}

func (e *Entitlement) checkNotStep(job *Job) error {
	if job.Parent == "" {
		return nil
	}
	return structs.Errorf(structs.CodeConflict,
		"job %s/%s is the before_rollout step of %s, and follows it: run, revert, stop or delete that job", e.Name, job.Name, job.Parent)
}

// followWithStep runs, stops or deletes the step, to suit a job that has just been changed or removed.
func (tx *txn) followWithStep(job *Job) {
	old, newest := tx.StepOf(job), job.Newest()
	unwanted := job.Deleting || tx.Job(job.Name) == nil || newest.Spec.BeforeRollout == nil

	switch {
	case !unwanted && newest.AwaitsOnlyStep() && !job.Stopped:
		if old != nil && (old.Deleting || old.Tally.Failed > 0) {
			tx.editJob(old.Name).runAgain(nil)
		}
		spec := newest.Spec.StepJob(newest.AwaitsStep)
		tx.submit(spec)
		tx.editJob(spec.Name).Parent = job.Name

	case old != nil && (unwanted || old.Rollout.State == structs.RolloutRunning):
		tx.stop(tx.editJob(old.Name), unwanted)
	}
}

// concludeStep lets the parent of a step that has ended go on, or halts it.
func (tx *txn) concludeStep(step *Job) {
	if parent := tx.Job(step.Parent); parent == nil || !parent.Newest().AwaitsOnlyStep() || step.Stopped {
		return
	}

	job := tx.editJob(step.Parent)
	if step.Rollout.State == structs.RolloutHalted {
		why := "failed"
		if last := step.Task(0).Last; last != nil && last.Exit != nil {
			why += ": " + last.Exit.Message
		}
		tx.endRollout(job, structs.RolloutHalted, fmt.Sprintf("its before_rollout step %s; see `twine job logs %s/%s`", why, tx.Name, step.Name))
		return
	}

	awaited := job.Newest().AwaitsStep
	job.Versions, job.Rollout.PreparedAt = slices.Clone(job.Versions), tx.step.Now
	for i, version := range job.Versions {
		if prepared := *version; prepared.AwaitsStep == awaited {
			prepared.AwaitsStep, job.Versions[i] = 0, &prepared
		}
	}
	tx.jobEvent("rollout.prepared", job, fmt.Sprintf("has passed the before_rollout step of version %d", job.Newest().Number))
}
