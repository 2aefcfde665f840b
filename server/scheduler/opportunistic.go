package scheduler

import (
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// expelled reports whether a task is opportunistic and in somebody's way. Nobody waits for such a task, so this
// comes before any other cause. Pressure is no reason here: the task's agent answers that by itself.
func (p *planner) expelled(index int, task *shard.Task) bool {
	if !p.job.Opportunistic() || !task.Placed() || task.Placement.Unconfirmed {
		return false
	}
	return p.entitlement.Expels(p.machineOf(task)) || p.evictionOf(index, task).Cause == structs.CausePreempt
}

// makeSlack is makeRoom for an opportunistic job, for which no machine is taken or recalled. Only its like make way.
func (p *planner) makeSlack(version *shard.Version, indexes []int) (left []int) {
	waits, tried := p.wantRoom(), indexes[:min(len(indexes), maxPreempting)]
	victims, unhelped := p.allocator.Preempt(p.job, version, tried, nil)
	waits.victims = append(waits.victims, victims...)
	return indexes[len(tried)-len(unhelped):]
}

// noticeOffer wakes the only jobs that a larger offer is of use to.
func (s *Scheduler) noticeOffer(state *shard.State, f *family) {
	takers := slices.DeleteFunc(sortedJobs(f.waiting), func(id structs.JobID) bool {
		_, job := state.Job(id)
		return job == nil || !job.Opportunistic()
	})
	if len(takers) > 0 {
		s.enqueueAll(f, takers)
	}
}
