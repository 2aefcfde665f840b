package scheduler

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

const (
	// searchInterval is the least time between two searches of others' machines for one job. The first
	// waits as long, so that idle machines are given back before any task is disturbed.
	searchInterval = time.Second
	// rootPatience is how long a job that could have a free machine waits for root, before it disturbs other tasks.
	rootPatience = 5 * time.Second
	// maxPreempting bounds the tasks of a job that is no gang for which room is made at once.
	maxPreempting = 256
)

// wantRoom notes that the job waits for room, and returns what is to be remembered of that.
func (p *planner) wantRoom() *vigil {
	if p.waits == nil {
		p.waits = &vigil{since: p.now, nextSearch: p.now.Add(searchInterval), near: p.job.Newest().Spec.Near}
		if p.waited != nil {
			p.waits.since, p.waits.nextSearch = p.waited.since, p.waited.nextSearch
		}
	}
	return p.waits
}

// makeRoom finds room that tasks can have later: on machines that are recalled, and else in the place of
// lesser tasks. It returns the tasks that it found none for, and whether it has yet to try everything.
func (p *planner) makeRoom(version *shard.Version, indexes []int) (left []int, undecided bool) {
	if p.job.Opportunistic() {
		return p.makeSlack(version, indexes), false
	}

	waits := p.wantRoom()
	need, couldTake := p.allocator.Need(p.job, version)
	if couldTake {
		waits.need = &need
	}
	waits.boxedIn = !couldTake && !p.job.Newest().Spec.Gang

	if left = p.allocator.Await(p.job, version, indexes); len(left) == 0 {
		return nil, false
	}

	preempting := p.waited != nil && len(p.waited.victims) > 0
	switch {
	case !couldTake:
	case !p.view.Reachable:
		undecided = !p.reached(waits.since.Add(rootPatience))
	case !p.view.Root.Machines.HeldByOthers(p.owner.Name):
	case !p.searched && !p.reached(waits.nextSearch):
		undecided = true
	default:
		p.searched, waits.nextSearch = true, p.now.Add(searchInterval)
		if p.allocator.MayRecall() {
			left = p.allocator.Recall(p.job, version, left)
		}
	}
	if len(left) == 0 || (undecided && !preempting) || p.job.Delegated() {
		return left, undecided
	}

	tried := left
	if !p.job.Newest().Spec.Gang {
		tried = left[:min(len(left), maxPreempting)]
	}
	victims, unhelped := p.allocator.Preempt(p.job, version, tried, nil)
	waits.victims = append(waits.victims, victims...)
	return left[len(tried)-len(unhelped):], undecided
}

// crowdsOut reports whether a system task would leave no room on an idle machine for a task that wants one. The machine
// may have been taken for that task, or have had it until its update. It would go back unused, and be taken again.
func (p *planner) crowdsOut(machine *shard.Machine, version *shard.Version) bool {
	if !machine.Idle() || p.allocator.Houses(machine.ID) {
		return false
	}

	return slices.ContainsFunc(slices.Concat(sortedJobs(p.waiting), sortedJobs(p.queued)), func(id structs.JobID) bool {
		_, job := p.view.Shard.Job(id)
		if job == nil || !job.HoldsMachines() || job.Stopped || job.Suspended {
			return false
		}
		housed := job.Tally.Placed - job.Tally.Unconfirmed + job.Tally.Succeeded + job.Tally.Failed
		return (housed < job.Count || p.keepers.has(id)) && p.allocator.CrowdsOut(machine, &version.Spec.TaskSpec, &job.Newest().Spec.TaskSpec)
	})
}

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

// keepForRetries keeps the machines that failed tasks have left from going back while those back off.
func (p *planner) keepForRetries() {
	if p.job.Stopped || p.job.Opportunistic() || p.job.Tally.Known == p.job.Tally.Placed+p.job.Tally.Succeeded+p.job.Tally.Failed {
		return
	}
	for _, task := range p.job.Tasks() {
		if task.Placed() || task.Outcome != "" || !p.now.Before(task.RetryAt) {
			continue
		}
		if machine := p.machineOf(task); machine != nil && !machine.Room.Down {
			p.wantRoom().machines = append(p.wantRoom().machines, machine.ID)
		}
	}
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
