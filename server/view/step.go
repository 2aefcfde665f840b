package view

import (
	"cmp"
	"fmt"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// unprepared is why a task that has no other version to run is not placed.
func unprepared(version *shard.Version) string { return "the version's " + version.Unprepared() }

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

	task := (&jobView{pool: v.pool, entitlement: v.entitlement, job: step, noRoom: map[int]string{}}).task(0)
	how := string(task.State)
	if task.State == structs.TaskPending || task.State == structs.TaskUnknown {
		how += ": " + task.Reason
	}
	return fmt.Sprintf("its before_rollout step, job %s (%s)", step.Newest().Spec.ID(), how)
}
