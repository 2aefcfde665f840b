package simtest

import (
	"reflect"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markReverted       = newMark("a version that fails reverts itself")
	markCanaryReverted = newMark("a canary that fails reverts its version")
	markPromoted       = newMark("a version goes on from its canaries")
	markHeldBack       = newMark("a task is placed with the proven version while canaries try another")
	markAwaitsUser     = newMark("at rest, canaries await their promotion")
)

// watchRollouts checks that a version on trial reaches only its canaries, and goes further only when they are
// healthy and somebody has said so; and that a job changes version by itself only to leave one that has failed.
func watchRollouts(v invariant) {
	v.on.planned.add(func(p planning) {
		for _, plan := range p.plan.Jobs {
			_, job := p.state.Job(plan.Job)
			v.checkTrial(job, plan)
			if plan.Culprit == nil {
				continue
			}
			if task := job.Task(*plan.Culprit); !isPlaced(task) || outdated(job, task) || isHealthy(task) {
				v.fail("the newest version of %s is blamed for task %d, which is %+v", job.Name, *plan.Culprit, *task)
			}
		}
	})

	v.on.changed.add(func(c *change) {
		for after := range c.after.Jobs() {
			if before := c.before.Job(after.Name); before != nil && before != after && before.ID == after.ID {
				v.checkPromotion(c, before, after)
				v.checkRevert(c, before, after)
			}
		}
	})
}

func provenOf(job *shard.Job) *structs.Job {
	if job.Proven == 0 {
		return nil
	}
	return &job.Version(job.Proven).Spec
}

func onTrial(job *shard.Job) bool {
	newest, proven := newestOf(job), provenOf(job)
	return newest.Update.Canary > 0 && job.Promotion != shard.PromotionDone &&
		proven != nil && !reflect.DeepEqual(proven.TaskSpec, newest.TaskSpec)
}

func (v invariant) checkTrial(job *shard.Job, plan shard.JobPlan) {
	if !onTrial(job) {
		return
	}

	chosen := len(plan.Canaries)
	for index, task := range job.Tasks() {
		if task.Canary && (index < job.Count || typeOf(job) == structs.JobSystem) {
			chosen++
		}
	}
	if len(plan.Canaries) > 0 && chosen > newestOf(job).Update.Canary {
		v.fail("%s would have %d canaries, and asks for %d", job.Name, chosen, newestOf(job).Update.Canary)
	}

	for _, placing := range plan.Place {
		if job.Task(placing.Index).Canary {
			continue
		}
		if v.mark(markHeldBack); placing.Version != job.Proven {
			v.fail("task %d of %s is no canary, and is placed with version %d", placing.Index, job.Name, placing.Version)
		}
	}
	for _, target := range plan.Start {
		if task := job.Task(target.Index); !task.Canary && isHealthy(task) && plannedOperation(job, plan, target).Cause == structs.CauseUpdate {
			v.fail("task %d of %s is no canary, and is stopped for an update", target.Index, job.Name)
		}
	}
}

func (v invariant) checkPromotion(c *change, before, after *shard.Job) {
	if !onTrial(before) || onTrial(after) || before.Rollout.Revision != after.Rollout.Revision {
		return
	}
	if after.Rollout.State == structs.RolloutComplete && countTasks(after, isPlaced) == 0 {
		return
	}

	_, asked := c.entry.command.(*shard.PromoteJob)
	if !asked && before.Promotion != shard.PromotionAsked && !newestOf(before).Update.AutoPromote {
		v.fail("%s goes on from its canaries, and nobody has promoted it", after.Name)
	}
	for index, task := range before.Tasks() {
		if task.Canary && before.Wants(index) && (!isHealthy(task) || outdated(before, task)) {
			v.fail("%s is promoted, and its canary %d is %+v", after.Name, index, *task)
		}
	}
	v.mark(markPromoted)
}

func (v invariant) checkRevert(c *change, before, after *shard.Job) {
	plan, planned := c.entry.command.(*shard.Plan)
	if !planned || newestOf(before).Schedule != nil {
		return // A launch makes a version too, if its secret has changed.
	}

	blamed := false
	for _, steps := range plan.Jobs {
		if steps.ID == before.ID && steps.Job.Entitlement == c.after.Name && steps.Culprit != nil {
			blamed = steps.Revision == before.Rollout.Revision
		}
	}

	failed, proven := newestOf(before), provenOf(before)
	due := blamed && before.Rollout.State == structs.RolloutRunning && *failed.Update.AutoRevert &&
		proven != nil && !reflect.DeepEqual(proven.TaskSpec, failed.TaskSpec)

	switch reverted := after.Newest().Number != before.Newest().Number; {
	case reverted != due:
		v.fail("version %d of %s is reverted: %t, and should be: %t", before.Newest().Number, after.Name, reverted, due)
	case !reverted:
	case before.Reverted != nil || !reflect.DeepEqual(newestOf(after), proven):
		v.fail("%s reverts its own revert, or to a spec that is not the proven one", after.Name)
	default:
		v.mark(markReverted)
		v.markIf(onTrial(before), markCanaryReverted)
	}
}
