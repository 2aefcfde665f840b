package simtest

import (
	"slices"
	"strings"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markPreempted      = newMark("a task is preempted by a more important one")
	markOvertaken      = newMark("a gang preempts a task of its own rank")
	markOverQuota      = newMark("a task is stopped because it is beyond its quota")
	markStranded       = newMark("batch work is stopped because the rest of its gang has no room")
	markBatchPreempted = newMark("batch work makes way, and keeps its retries")
)

// watchEvictions checks each stop that is made for another's sake against the state that it was planned for: a
// victim is less important than a job that waits, and a quota is truly passed. Batch work pays no retry for either.
func watchEvictions(v invariant) {
	v.on.planned.add(func(p planning) {
		for _, plan := range p.plan.Jobs {
			e, job := p.state.Job(plan.Job)
			for _, target := range plan.Start {
				v.checkEviction(p.state, holderOf(e, job, target.Index), plannedOperation(job, plan, target))
			}
		}
	})

	v.on.changed.add(func(c *change) {
		for _, held := range c.ended {
			job := c.after.Job(held.job.Name)
			if typeOf(held.job) != structs.JobBatch || !toldToStop(held.record) || !evicts(held.record.Operation.Cause) || job == nil {
				continue
			}

			// A process that had ended by itself before the order came has earned its own outcome.
			if task := job.Task(held.task.Index); task.Last != nil && task.Last.Exit != nil && task.Last.Exit.Cause == structs.ExitStopped {
				if task.Outcome != "" || task.Failures > held.record.Failures {
					v.fail("%s made way for others, and is stored as %+v", held.stay, *task)
				}
				v.mark(markBatchPreempted)
			}
		}
	})
}

// evicts reports whether the cause is one that may override a budget at its deadline.
func evicts(cause structs.Cause) bool {
	return slices.Contains([]structs.Cause{
		structs.CauseRecall, structs.CauseQuota, structs.CausePreempt, structs.CauseDrain, structs.CauseMaintenance, structs.CauseOverload,
	}, cause)
}

func (v invariant) checkEviction(state *shard.State, held holder, operation shard.Operation) {
	switch operation.Cause {
	case structs.CausePreempt:
		entitlement, name, _ := strings.Cut(operation.For, "/")
		e, job := state.Job(structs.JobID{Entitlement: entitlement, Name: name})
		if job == nil || job == held.job || e.Owner.Name != held.member.Owner.Name {
			v.fail("%s is preempted for %q, which is no other job on its machines", held.stay, operation.For)
		}
		v.checkPreemption(held, e, job)

	case structs.CauseQuota:
		// A task whose job has ceased to borrow has to find room within the quotas.
		own := reservedBy(held.spec())
		if spendingIn(held.member, nil).breach(held.member, held.machine(), own, !held.borrows()) == "" && !held.record.Placement.Borrowed {
			v.fail("%s is to stop for its quota, and is within it", held.stay)
		}
		if mayBorrow(held.member, held.job, held.machine()) {
			v.fail("%s is to stop for its quota, and may borrow", held.stay)
		}
		v.mark(markOverQuota)

	case structs.CauseGang:
		if len(unhoused(held.member, held.job)) == 0 || !newestOf(held.job).Gang || typeOf(held.job) != structs.JobBatch {
			v.fail("%s is to stop for its gang, and no task of a batch gang waits", held.stay)
		}
		v.mark(markStranded)
	default:
	}
}

func (v invariant) checkPreemption(victim holder, e *shard.Entitlement, job *shard.Job) {
	switch rank := rankOf(e, job, false); {
	case !victim.mayBePreempted():
		v.fail("%s is preempted, and is a system task or unconfirmed", victim.stay)
	case job.Stopped || typeOf(job) != structs.JobSystem && !wantsRoom(e, job):
		v.fail("%s is preempted for %s, which does not wait", victim.stay, job.Name)
	case victim.rank() < rank:
		v.mark(markPreempted)
	case victim.rank() == rank && newestOf(job).Gang:
		v.mark(markOvertaken)
	default:
		v.fail("%s has the rank %d, and is preempted for %s with %d", victim.stay, victim.rank(), job.Name, rank)
	}
}

// wantsRoom reports whether a job has a task with no machine, or one that is to be replaced.
func wantsRoom(e *shard.Entitlement, job *shard.Job) bool {
	return len(unhoused(e, job)) > 0 || countTasks(job, func(task *shard.Task) bool {
		return isPlaced(task) && (task.Operation != nil || outdated(job, task) || task.Placement.RestartWanted ||
			drains(e.Machine(task.Placement.Machine).Unavailable) || !meets(e.Machine(task.Placement.Machine), newestOf(job)))
	}) > 0
}
