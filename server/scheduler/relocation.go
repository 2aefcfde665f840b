package scheduler

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// overloadGrace is how long a budget or a controller may hold a task in a domain that is over its limit.
const overloadGrace = structs.Duration(10 * time.Second)

// wishOf returns the relocation that stands for a task which is placed, or nil.
func (p *planner) wishOf(task *shard.Task) *shard.Relocation {
	if wish := task.Placement.Relocation; wish != nil && !p.reached(wish.Until) {
		return wish
	}
	return nil
}

// mayRelocate reports whether a stop that the gate allows would find room where it is wished. If so, that is kept for it.
func (p *planner) mayRelocate(s stop) (fits bool) {
	p.allocator.Steered(s.task.Placement.Relocation, func() {
		fits = p.allocator.Replaceable(p.job, VersionFor(p.job, s.task, p.halted()), []int{s.index})[0]
	})
	if p.wantRoom(); fits {
		p.relocated = append(p.relocated, s.index)
	}
	return fits
}

// keepRoomForRelocated keeps the room that tasks are stopping for.
func (p *planner) keepRoomForRelocated() {
	for _, index := range p.relocated {
		task := p.job.Task(index)
		kept := p.allocator.Elsewhere(p.job, []int{index}, func() {
			p.allocator.Steered(task.Placement.Relocation, func() {
				p.allocator.Place(p.job, VersionFor(p.job, task, p.halted()), []int{index})
			})
		})
		p.wantRoom().machines = append(p.wantRoom().machines, kept...)
	}
}

// placeAsWished places the tasks that have stopped to go somewhere, and returns those that may go anywhere.
// One that was stopped for an overload stays out of that domain, and waits if it must.
func (p *planner) placeAsWished(version *shard.Version, indexes []int) []int {
	return slices.DeleteFunc(indexes, func(index int) (settled bool) {
		task := p.job.Task(index)
		if task.Placed() || task.Last == nil || !task.Last.Relocation.Stands(p.now) {
			return false
		}

		wish := task.Last.Relocation
		p.allocator.Steered(wish, func() {
			placings, left := p.allocator.Place(p.job, version, []int{index})
			p.addPlacings(placings)
			settled = len(left) == 0
		})
		if !settled && wish.Cause == structs.CauseOverload {
			p.wantRoom()
			return !p.reached(wish.Until)
		}
		return settled
	})
}
