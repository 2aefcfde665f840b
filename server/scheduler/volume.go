package scheduler

import (
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// placeAtHome places the tasks of a batch that must go to the machines of their volumes, and returns the others.
func (p *planner) placeAtHome(b batch) (homeless []int) {
	if len(b.version.Spec.Volumes) == 0 {
		return b.indexes
	}

	for _, index := range b.indexes {
		home := p.entitlement.Home(p.job, b.version, index)
		if home == nil {
			homeless = append(homeless, index)
			continue
		}
		if !home.Receives() || p.entitlement.BarsLoan(home.Loan) {
			p.wantRoom()
			continue
		}

		version := p.entitlement.AtHome(p.job, b.version, index)
		if placing, fits := p.allocator.PlaceOn(p.job, version, index, home); fits {
			p.addPlacings([]shard.Placing{placing})
		} else {
			p.makeRoomOn(home, version, index)
		}
	}
	return homeless
}

// awaitsHome reports whether a task on a machine that is down has to wait for that, or for an operator.
func (p *planner) awaitsHome(index int, task *shard.Task) bool {
	return task.Anchored() && p.entitlement.Home(p.job, VersionFor(p.job, task, p.halted()), index) != nil
}

// pinnedDown reports whether a task stays where it is, whatever befalls it there.
func (p *planner) pinnedDown(task *shard.Task) bool {
	return p.job.Type() == structs.JobSystem || p.job.StaysPut(task)
}
