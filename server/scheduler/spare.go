package scheduler

import (
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/server/pace"
)

// spareSearchInterval is the least time between two searches of the pool for spares, once one has found too few.
const spareSearchInterval = 5 * time.Second

// isSpare reports whether a held machine stands ready for a task that has yet to come.
func (p *pass) isSpare(machine *shard.Machine, kept map[string]bool) bool {
	return machine != nil && machine.Idle() && !machine.Room.Down && !machine.Departing() && !machine.Loan &&
		!machine.Unavailable.Any() && !kept[machine.ID] && !p.allocator.Houses(machine.ID)
}

// surplusSpares returns how many more spares the owner has than it asks for, or below zero, how many it lacks.
func (p *pass) surplusSpares(kept map[string]bool) int {
	if p.owner.Spec.SpareMachines == 0 {
		return len(p.idle.ids)
	}

	surplus := -p.owner.Spec.SpareMachines
	for id := range p.idle.ids {
		if p.isSpare(p.owner.Machine(id), kept) {
			surplus++
		}
	}
	return surplus
}

// takeSpares claims free machines ahead of demand. That is a step of its own, so that no placement waits for root on its account.
func (p *pass) takeSpares(lacking int) {
	if lacking <= 0 || p.owner.Closed() || p.wantsMachines() {
		return
	}

	switch {
	case p.step.Plan.Steps() > 0:
		p.scheduler.schedule(p.family)
	case p.now.Before(p.idle.nextSearch):
		p.idle.due = pace.Earlier(p.idle.due, p.idle.nextSearch)
	case !p.allocator.TakeSpares(min(lacking, maxReturns), p.waiters()):
		p.idle.nextSearch = p.now.Add(spareSearchInterval)
	}
}

// wantsMachines reports whether a job waits for a machine of its own choosing, for which spares must not use up the promise.
func (p *pass) wantsMachines() bool {
	for _, waits := range p.waiting {
		if waits.need != nil || waits.boxedIn {
			return true
		}
	}
	return false
}

func (p *pass) waiters() allocator.Waiters {
	return p.scheduler.indexes.Waiting(p.view.Root, p.name, true)
}
