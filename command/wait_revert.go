package command

import (
	"fmt"

	"github.com/twine/twine/structs"
)

// followRevert judges a job whose change has failed and been reverted, and reports whether it is one.
// The wait has failed from then on, and lasts until the job is back, so that what a script does next finds it at rest.
func (t *tracker) followRevert(job *trackedJob, status *structs.JobStatus) bool {
	if revert := status.Reverted; job.revert == nil && revert != nil && revert.Revision >= job.change.Revision {
		job.revert = revert
		if len(t.jobs) <= fewJobs {
			t.progress.note("%s: version %d failed; reverting to version %d", job.change.JobID, revert.From, revert.To)
		}
	}
	if job.revert == nil {
		return false
	}

	job.failure = fmt.Sprintf("the rollout of version %d halted: %s", job.revert.From, job.revert.Reason)
	if status.Rollout.State != structs.RolloutRunning || status.Rollout.Revision > job.revert.Revision+1 {
		t.end(job, job.failure)
	}
	return true
}

// explainRevert returns the failed task's last lines, and what has become of the job since.
func explainRevert(job *trackedJob) (lines []string) {
	if job.revert.Exit != nil {
		lines = quoteLog(job.revert.Exit)
	}

	reverted := fmt.Sprintf("It was reverted to version %d", job.revert.To)
	switch rollout := job.summary.Rollout; {
	case rollout.Revision > job.revert.Revision+1:
		return append(lines, reverted+", and a later change has overtaken that.")
	case rollout.State == structs.RolloutComplete:
		return append(lines, reverted+": "+describeEnd(job.summary)+".")
	case rollout.State == structs.RolloutHalted:
		return append(lines, reverted+", and that halted too: "+rollout.Reason)
	default:
		return append(lines, reverted+", which is still under way.")
	}
}

func describeRevert(revert *structs.Revert) string {
	if revert == nil {
		return ""
	}
	return fmt.Sprintf("to version %d, because version %d halted: %s", revert.To, revert.From, revert.Reason)
}

// noteAwaited says at once, and once, that the rollout goes no further without the user.
func (t *tracker) noteAwaited(job *trackedJob) {
	if job.summary.Rollout.AwaitsPromotion && !job.prompted {
		t.progress.note(`%s: the canaries of version %d are healthy; waiting for "twine job promote %[1]s" or "twine job revert %[1]s"`,
			job.change.JobID, job.summary.Version)
	}
	job.prompted = job.summary.Rollout.AwaitsPromotion
}
