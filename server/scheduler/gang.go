package scheduler

import (
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// placeGang places all of a gang's waiting tasks, or none. It keeps room only when there will be room for all.
func (p *planner) placeGang(batches []batch) {
	var placings []shard.Placing
	whole, undecided := true, false

	assured := p.allocator.Attempt(p.job, func() bool {
		for _, b := range batches {
			placed, left := p.allocator.Place(p.job, b.version, b.indexes)
			if placings = append(placings, placed...); len(left) == 0 {
				continue
			}

			whole = false
			if left, undecided = p.makeRoom(b.version, left); len(left) > 0 {
				return false
			}
		}
		return true
	})

	switch {
	case whole:
		p.addPlacings(placings)
	case assured:
		p.waits.machines = p.allocator.MachinesOf(p.job)
	default:
		p.waits.victims = nil
		p.waits.stranded = !undecided && p.job.Type() == structs.JobBatch && p.job.Tally.Placed > p.job.Tally.Unconfirmed && p.lostMember()
	}
}

// lostMember reports whether a task that needs a machine has had one. A gang that has only been scaled up goes on as it is.
func (p *planner) lostMember() bool {
	for index, task := range p.job.Tasks() {
		if p.job.Wants(index) && p.entitlement.Unhoused(task) {
			return true
		}
	}
	return false
}

// gangReady reports whether all of a gang's tasks that need a machine can ask for one now.
func (p *planner) gangReady() bool {
	ready := p.job.Type() != structs.JobBatch || len(p.plan.Start) == 0
	for index := range p.job.Count {
		task := p.job.Task(index)
		if p.entitlement.Unhoused(task) && (p.withheld(task) || !VersionFor(p.job, task, p.halted()).MayRun(task)) {
			ready = false
		}
		if (p.job.HoldsUpGang(task) && !p.entitlement.Unhoused(task)) || (!task.Placed() && task.Outcome == "" && !p.reached(task.RetryAt)) {
			ready = false
		}
	}

	if !ready && p.stranded() {
		p.wantRoom().stranded = true
	}
	return ready
}

// stranded reports whether the job is a batch gang whose running tasks only hold room that the rest cannot join them in.
func (p *planner) stranded() bool {
	return p.waited != nil && p.waited.stranded && p.job.Newest().Spec.Gang && p.job.Tally.Placed > 0
}
