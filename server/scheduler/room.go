package scheduler

import (
	"time"

	"github.com/twine/twine/fsm/shard"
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

// makeRoomOn has lesser tasks make way for one that can go only to the machine.
func (p *planner) makeRoomOn(machine *shard.Machine, version *shard.Version, index int) {
	waits := p.wantRoom()
	if len(waits.machines) == maxPreempting || machine.Room.Down {
		return
	}
	if victims, left := p.allocator.Preempt(p.job, version, []int{index}, machine); len(left) == 0 {
		waits.victims, waits.machines = append(waits.victims, victims...), append(waits.machines, machine.ID)
	}
}
