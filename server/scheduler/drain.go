package scheduler

import (
	"maps"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// drains reports whether the drain of a task's machine takes the place of the cause that the task has otherwise.
// Until the deadline it yields to any cause that would not wait for room, or for a batch task's end.
func (p *planner) drains(task *shard.Task, other structs.Cause) bool {
	if !task.Placed() || task.Placement.Unconfirmed || p.stopsAtOnce() || p.job.Type() == structs.JobSystem || !p.machineOf(task).Evacuated() {
		return false
	}
	if task.Anchored() && !p.machineOf(task).Reshaping() {
		return false // It could start nowhere else. For a profile it stops in place.
	}

	return p.pastDrain(task) || p.yieldsToDrain(other)
}

func (p *planner) yieldsToDrain(other structs.Cause) bool {
	replaces := other == structs.CauseUpdate || other == structs.CauseRestart || other == structs.CauseRequire || other.Relocates()
	return other == "" || (replaces && p.job.Type() != structs.JobBatch)
}

// pastDrain reports whether the drain of the task's machine has reached its deadline.
func (p *planner) pastDrain(task *shard.Task) bool {
	deadline := p.machineOf(task).Unavailable.Deadline()
	return !deadline.IsZero() && p.reached(deadline)
}

// mayDrain reports whether a drain's stop, which the gate allows, may start. If not, room is sought for its replacement.
func (p *planner) mayDrain(s stop, replaceable bool) bool {
	switch {
	case s.task.Anchored() && s.cause == structs.CauseProfile && s.task.Healthy() && !p.waitsOutSwitch(s):
	case s.task.Anchored():
		return true
	case p.needsRoom(s) && p.roomIsOwed():
	case p.needsRoom(s) && !replaceable && !p.waitsOutSwitch(s):
		p.undrained = append(p.undrained, s.index)
	default:
		p.drained = append(p.drained, s.index)
		return true
	}
	p.wantRoom()
	return false
}

// roomIsOwed reports whether another job, whose drained tasks are stopping, has yet to take their room anew in this pass.
func (p *planner) roomIsOwed() bool {
	if p.waited == nil || !p.waited.drained {
		return false // All such jobs come before this one.
	}
	for id := range p.keepers {
		if p.waiting[id].drained && !p.planned.has(id) {
			return true
		}
	}
	return false
}

// keepRoomForDrained keeps room for the replacements of the tasks that a drain is stopping, so that the other
// jobs of the machine cannot count on the same. It then makes room for the next, which run until there is some.
func (p *planner) keepRoomForDrained() {
	stopping := p.stoppingForDrain()
	next := p.undrained[:min(len(p.undrained), max(0, min(maxPreempting, p.job.MaxUnavailable())-len(stopping)))]

	byVersion := map[int][]int{}
	for _, index := range slices.Concat(stopping, next) {
		number := VersionFor(p.job, p.job.Task(index), p.halted()).Number
		byVersion[number] = append(byVersion[number], index)
	}

	for _, number := range slices.Sorted(maps.Keys(byVersion)) {
		version, indexes := p.job.Version(number), byVersion[number]
		kept := p.allocator.Elsewhere(p.job, indexes, func() {
			if _, left := p.allocator.Place(p.job, version, indexes); len(left) > 0 {
				p.makeRoom(version, left)
			}
		})
		p.wantRoom().machines = append(p.wantRoom().machines, kept...)
	}

	if len(stopping) > 0 {
		p.wantRoom().drained = true
	}
}

// stoppingForDrain returns the service tasks that a drain has stopped, or stops in this plan, and that will ask for a machine.
func (p *planner) stoppingForDrain() (indexes []int) {
	if p.job.Tally.Drained > 0 {
		for index, task := range p.job.Tasks() {
			if task.Evacuating() && !task.Placement.Unconfirmed {
				indexes = append(indexes, index)
			}
		}
	}

	return slices.DeleteFunc(append(indexes, p.drained...), func(index int) bool {
		return p.job.Type() != structs.JobService || !p.job.Wants(index) || p.job.Task(index).Anchored()
	})
}

// resumeDrain makes a keeper of a job whose tasks an earlier leader has begun to drain.
func (f *family) resumeDrain(id structs.JobID) {
	if f.waiting[id] == nil {
		f.waiting[id] = &vigil{}
	}
	f.waiting[id].drained = true
	f.keepers.set(id, true)
}
