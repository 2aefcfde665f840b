package view

import (
	"cmp"
	"fmt"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// awaitedResumption is what the rollout of a suspended job waits for, or "".
func awaitedResumption(job *shard.Job) string {
	if job.Suspended && job.Rollout.State == structs.RolloutRunning {
		return "`twine job resume`, since the job is suspended"
	}
	return ""
}

// awaitedStep says how the images, other jobs or step stand that the rollout waits for, or is "".
func (v *jobView) awaitedStep() string {
	if v.job.AwaitsImages() && v.job.Tally.Placed > 0 {
		return "its image (" + cmp.Or(v.job.ImageNote, "no machine has been asked yet") + ")"
	}
	if v.job.AwaitsJobs() {
		what, _ := v.entitlement.Awaited(v.job)
		return what
	}

	step := v.entitlement.StepOf(v.job)
	if step == nil || !v.job.Newest().AwaitsOnlyStep() || v.job.Stopped || v.job.Rollout.State != structs.RolloutRunning {
		return ""
	}

	task := newJobView(v.pool, v.entitlement, step).task(0)
	how := string(task.State)
	if task.State == structs.TaskPending || task.State == structs.TaskUnknown {
		how += ": " + task.Reason
	}
	return fmt.Sprintf("its before_rollout step, job %s (%s)", step.Newest().Spec.ID(), how)
}

// awaitedCanaries says what a rollout that is at its canaries waits for, or is "".
func awaitedCanaries(job *shard.Job) string {
	if !job.OnTrial() || job.Stopped || job.Rollout.State != structs.RolloutRunning {
		return ""
	}

	newest, command := job.Newest(), "`twine job promote "+job.Newest().Spec.ID().String()+"`"
	chosen, healthy := job.Canaries()
	canaries := fmt.Sprintf("%d of %d healthy with version %d", healthy, chosen, newest.Number)

	switch {
	case job.Rollout.AwaitsPromotion:
		return fmt.Sprintf("%s (canaries: %s)", command, canaries)
	case job.Promotion == shard.PromotionAsked || newest.Spec.Update.AutoPromote:
		return fmt.Sprintf("its canaries (%s), and then goes on by itself", canaries)
	default:
		return fmt.Sprintf("its canaries (%s), and then %s", canaries, command)
	}
}
