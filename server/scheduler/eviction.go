package scheduler

import (
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/structs"
)

// evictionOf returns the operation of a task that must give up its machine, its room or its quota
// to someone else, or one with no cause. A task that can stay by borrowing is made to.
func (p *planner) evictionOf(index int, task *shard.Task) shard.Queuing {
	if !task.Placed() || task.Placement.Unconfirmed || task.Stopping() {
		return shard.Queuing{}
	}

	switch machine := p.machineOf(task); {
	case p.job.Type() == structs.JobSystem && machine.Departing():
		if machine.Idle() || machine.Vacating() { // It serves the other tasks until the last has gone.
			return shard.Queuing{Cause: structs.CauseRelease}
		}
		return shard.Queuing{}
	case p.wishOf(task) != nil && task.Placement.Relocation.Cause == structs.CauseOverload:
		return shard.Queuing{Cause: structs.CauseOverload, Grace: overloadGrace, For: task.Placement.Relocation.OutOf}
	case machine.Recalled():
		return shard.Queuing{Cause: structs.CauseRecall, Grace: machine.Grace, For: machine.RecalledFor}
	}

	evicted, chosen := p.evictions[structs.TaskID{Entitlement: p.entitlement.Name, Job: p.job.Name, Index: index}]
	chosen = chosen && evicted.placement == task.Placement.ID
	switch {
	case chosen && evicted.by != (structs.JobID{}) && !evicted.borrows && p.yieldsTo(task, evicted.by):
		return shard.Queuing{Cause: structs.CausePreempt, Grace: evicted.grace, For: evicted.by.String()}
	case p.beyondQuota(index, task, chosen):
		return shard.Queuing{Cause: structs.CauseQuota, Grace: *p.entitlement.Spec.RecallDeadline}
	}
	return shard.Queuing{}
}

// yieldsTo reports whether a victim is still no match for the job that chose it. Its own
// priority may have been raised since, and it then has its turn before that job looks again.
func (p *planner) yieldsTo(task *shard.Task, by structs.JobID) bool {
	member, job := p.view.Shard.Job(by)
	if job == nil {
		return false
	}
	own, other := allocator.RankOf(p.entitlement, p.job, p.entitlement.Borrows(task)), allocator.RankOf(member, job, false)
	return own < other || (own == other && job.Newest().Spec.Gang)
}

func (p *planner) beyondQuota(index int, task *shard.Task, surplus bool) bool {
	if p.job.Opportunistic() || (!p.entitlement.Bounded() && !task.Placement.Borrowed) {
		return false
	}

	barred := p.allocator.Barred(p.entitlement, p.job, task)
	switch {
	case barred == "" && !surplus:
		// One that may no longer borrow takes its quota now, before a task that waits does.
		if task.Placement.Borrowed && !p.job.Newest().Spec.Borrow {
			p.plan.Charge = append(p.plan.Charge, p.allocator.Charge(p.job, index))
			p.bytes -= stepBytes
		}
		return false
	case barred == shard.ShortDatacenter || !p.entitlement.MayBorrow(p.job, p.machineOf(task).Loan):
		return true
	case !task.Placement.Borrowed:
		p.plan.Charge = append(p.plan.Charge, shard.Charging{Target: target(index, task), Borrowed: true})
		p.bytes -= stepBytes
	}
	return false
}
