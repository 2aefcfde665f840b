package shard

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// RevertJob makes a new version with the spec of an earlier one. The job keeps its size, and stays stopped if it is.
type RevertJob struct {
	Job structs.JobID `codec:"job"`
	// Version is 0 for the last proven one that differs from the newest.
	Version int `codec:"version,omitempty"`
	// CallerRole is empty for an admin.
	CallerRole structs.Role `codec:"caller_role,omitempty"`
}

// Kind implements fsm.Command.
func (*RevertJob) Kind() string { return "job.revert" }

// Apply implements fsm.Command.
func (c *RevertJob) Apply(step *fsm.Step, s *State) (any, error) {
	return writeJob(step, s, c.Job, func(tx *txn, job *Job) (any, error) {
		if err := tx.checkSettled(job); err != nil {
			return nil, err
		}
		target, err := c.target(job)
		if err != nil {
			return nil, err
		}

		spec := target.Spec
		spec.Count = &job.SubmittedCount
		if err := cmp.Or(tx.CheckPermission(c.CallerRole, spec), tx.CheckSubmit([]structs.Job{spec})); err != nil {
			return nil, fmt.Errorf("version %d cannot be submitted again: %w", target.Number, err)
		}

		changed := !sameSpec(target.Spec, job.Newest().Spec)
		if changed {
			tx.copyVersion(job, target)
			tx.jobEvent("job.reverted", job, fmt.Sprintf("was reverted to version %d, as version %d", target.Number, job.Newest().Number))
		}
		job.submittedBy(c.CallerRole)

		change := tx.beginRollout(job, changed)
		tx.followWithStep(job)
		if change.CopyOf = target.Number; job.Stopped {
			change.Warnings = []string{"the job is stopped, and runs this version once it is restarted"}
		}
		if newest := job.Newest(); new(tx.pinned(newest.Spec, nil)).Hash() != newest.Hash {
			change.Warnings = append(change.Warnings, "it has the secrets as they were then, until one is put or the job is run again")
		}
		return change, nil
	})
}

func (c *RevertJob) target(job *Job) (*Version, error) {
	refuse := func(code structs.Code, format string, args ...any) (*Version, error) {
		return nil, structs.Errorf(code, "job %s %s", c.Job, fmt.Sprintf(format, args...))
	}

	history, newest := job.History(), job.Newest()
	at := slices.IndexFunc(history, func(version *Version) bool {
		return version.Number == c.Version || (c.Version == 0 && version.Outcome == structs.VersionProven && !sameSpec(version.Spec, newest.Spec))
	})

	switch {
	case job.Deleting:
		return refuse(structs.CodeConflict, "is being deleted")
	case c.Version == 0 && newest.CopyOf != 0:
		// Whoever reverts during an incident may not know that it has been done, and does not mean to undo it or go further.
		return refuse(structs.CodeConflict, "has been reverted to version %d already: to go elsewhere, choose a version from `twine job history`",
			newest.CopyOf)
	case at >= 0:
		return history[at], nil
	case c.Version == 0:
		return refuse(structs.CodeConflict, "has no other proven version to go back to: see `twine job history`")
	default:
		return refuse(structs.CodeNotFound, "has no version %d in its history: see `twine job history`", c.Version)
	}
}

func sameSpec(a, b structs.Job) bool { return bytes.Equal(fsm.Marshal(a), fsm.Marshal(b)) }

// copyVersion makes an earlier spec the newest. One that has been proven needs no canaries, and no step runs twice.
func (tx *txn) copyVersion(job *Job, earlier *Version) {
	tx.addVersion(job, tx.pinned(earlier.Spec, earlier.Spec.SecretVersions))
	job.Newest().AwaitsJobs = job.Newest().AwaitsJobs && earlier.AwaitsJobs
	job.Newest().CopyOf, job.Newest().Restricted, job.Newest().FileRequests = earlier.Number, earlier.Restricted, earlier.FileRequests
	job.Newest().AwaitsImages = job.Newest().AwaitsImages && earlier.AwaitsImages // Going back waits for no registry.
	if earlier.AwaitsStep == 0 {
		job.Newest().AwaitsStep = 0
	}
	if earlier.Outcome == structs.VersionProven {
		job.Promotion = PromotionDone
	}
}

// Fallback returns the proven version if its tasks are not those of the newest, or nil.
func (j *Job) Fallback() *Version {
	if proven := j.Version(j.Proven); proven != nil && proven.Hash != j.Newest().Hash {
		return proven
	}
	return nil
}

// revertByItself goes back to the proven version, if the job wants that, after the task with the index has halted its rollout.
// The version that it makes has no fallback, so one revert never leads to another.
func (tx *txn) revertByItself(job *Job, index int) {
	failed, proven := job.Newest(), job.Fallback()
	switch wanted := failed.Spec.Update.AutoRevert; {
	case proven == nil || job.Move != nil || (wanted != nil && !*wanted):
		return
	case proven.Spec.Gang && structs.ValidateGangSize(job.Count) != nil:
		return
	}

	revert := &structs.Revert{
		From: failed.Number, Revision: job.Rollout.Revision, To: proven.Number,
		Reason: job.Rollout.Reason, Exit: job.Task(index).Placement.Run.Exit,
	}
	job.setOutcome(structs.VersionReverted, revert.Reason, tx.step.Now)
	tx.copyVersion(job, proven)
	job.Reverted = revert

	tx.jobEvent("rollout.reverted", job, fmt.Sprintf("goes back to version %d, as version %d, because version %d failed: %s",
		revert.To, job.Newest().Number, revert.From, revert.Reason))
	tx.beginRollout(job, true)
}
