package simtest

import (
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/usage"
)

var (
	markGrown   = newMark("the autoscaler grows a job")
	markShrunk  = newMark("the autoscaler shrinks a job")
	markHolding = newMark("the autoscaler holds a job, and says so")
)

// watchAutoscaling checks that a count keeps within its bounds, changes only on samples that are current, and
// falls only once its leader has watched for the whole wait.
func watchAutoscaling(v invariant) {
	v.on.rescaled.add(func(r rescaling) {
		spec, from, to := newestOf(r.job).Autoscale, r.job.Count, r.command.Count
		v.markIf(from == to && r.command.Holding != "", markHolding)

		switch {
		case to < *spec.Min || to > spec.Max:
			v.fail("job %s is scaled to %d, and may have from %d to %d", r.command.Job, to, *spec.Min, spec.Max)
		case from == to || from < *spec.Min || from > spec.Max:
		case to < from && neverPlaced(r.job, to, from):
		case v.now-r.by.heard > usage.MaxAge:
			v.fail("job %s is scaled from %d to %d, and its last sample is from %s", r.command.Job, from, to, r.by.heard)
		case to < from && v.now-r.by.began < spec.ShrinkAfter.Std():
			v.fail("job %s shrinks, and its leader has watched it only since %s", r.command.Job, r.by.began)
		}
	})

	v.on.changed.add(func(c *change) {
		decision, scales := c.entry.command.(*shard.AutoscaleJob)
		if !scales || decision.Job.Entitlement != c.after.Name {
			return
		}

		before, after := c.before.Job(decision.Job.Name), c.after.Job(decision.Job.Name)
		if before != nil && before.Count != after.Count && (before.Stopped || before.Rollout.Revision != decision.Revision) {
			v.fail("job %s is scaled by a decision that was made before it changed", decision.Job)
		}
		v.markIf(before != nil && before.Count < after.Count, markGrown)
		v.markIf(before != nil && before.Count > after.Count, markShrunk)
	})
}

// neverPlaced reports whether none of the tasks from one index up to another has ever had a machine, so that no work is lost with them.
func neverPlaced(job *shard.Job, from, until int) bool {
	for index := from; index < until; index++ {
		if task := job.Task(index); isPlaced(task) || task.Last != nil {
			return false
		}
	}
	return true
}
