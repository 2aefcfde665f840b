package simtest

import (
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markBudgetSpent = newMark("an operation takes the last of a budget")
	markFreeStop    = newMark("a task that is down is replaced although the budget is spent")
)

// watchBudget checks that no operation takes a job below its budget: as it is committed, by
// the tasks that are healthy, and as it is planned, by those that have been so for min_healthy
// or are yet to be replaced.
func watchBudget(v invariant) {
	v.on.changed.add(func(c *change) {
		for _, held := range c.stopping {
			if !held.job.Stopped && held.in(c.after).Operation.Cause != structs.CauseRelease && typeOf(held.job) != structs.JobBatch {
				v.checkStart(held, c.after.Job(held.job.Name))
			}
		}
	})

	v.on.planned.add(func(p planning) {
		for _, plan := range p.plan.Jobs {
			if _, job := p.state.Job(plan.Job); !job.Stopped && typeOf(job) != structs.JobBatch {
				v.checkPlannedStarts(job, plan, p.now)
			}
		}
	})
}

func (v invariant) checkStart(held holder, after *shard.Job) {
	left, fewest := countTasks(after, isHealthy), fewestAllowed(held.job)

	switch {
	case held.record.Placement.Unconfirmed:
		v.fail("%s is stopped while nobody knows whether it serves", held.stay)
	case !isHealthy(held.record):
		v.markIf(left < fewest, markFreeStop)
	case left < fewest:
		v.fail("stopping %s leaves %d healthy tasks, and the budget keeps %d", held.stay, left, fewest)
	default:
		v.markIf(left == fewest, markBudgetSpent)
	}
}

func (v invariant) checkPlannedStarts(job *shard.Job, plan shard.JobPlan, now time.Time) {
	available := func(task *shard.Task) bool {
		if !isHealthy(task) {
			return false
		}
		outgoing := task.Placement.RestartWanted || job.Version(task.Version).Hash != job.Versions[len(job.Versions)-1].Hash
		return outgoing || now.Sub(task.Placement.HealthySince) >= newestOf(job).Update.MinHealthy.Std()
	}

	left := countTasks(job, available)
	for _, start := range plan.Start {
		if !available(job.Task(start.Index)) {
			continue
		}
		if left--; plannedCause(job, plan, start) != structs.CauseRelease && left < fewestAllowed(job) {
			v.fail("the plan to stop %s[%d] leaves %d available tasks, and the budget keeps %d",
				job.Name, start.Index, left, fewestAllowed(job))
		}
	}
}
