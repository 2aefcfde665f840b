package scheduler

import (
	"cmp"
	"slices"

	"github.com/twine/twine/structs"
)

// judgeHalf judges one half of a job that is moving. Its rollout may halt, and completes only once the job is whole.
func (p *planner) judgeHalf() {
	// A half that has just been told to give is not held to the tasks that it is about to be rid of.
	starting := p.job.Move.Giving && !p.job.Move.Joined
	if p.job.Type() == structs.JobService && !p.job.Stopped && !starting {
		p.judgeHealth()
	}
}

// orderMove has a job leave one machine after another, since the taker can have a machine only when it is empty.
func (p *planner) orderMove(stops []stop) {
	if p.job.Leaving() {
		slices.SortStableFunc(stops, func(a, b stop) int { return cmp.Compare(a.task.Placement.Machine, b.task.Placement.Machine) })
	}
}
