package allocator

import (
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// Instead says, for one task after another, whether a job's newest version would have room where the task is.
type Instead struct {
	*Allocator

	job *shard.Job
	// trial has the growth of the tasks that were found to fit.
	trial shard.Ledger
}

// Instead begins such a series. It plans nothing.
func (a *Allocator) Instead(job *shard.Job) *Instead {
	return &Instead{Allocator: a, job: job, trial: a.ledger.Copy()}
}

// Fits reports whether the newest version would have room and quota where the task with the index is, once that has gone.
func (i *Instead) Fits(index int) bool {
	task, member := i.job.Task(index), i.member(i.job)
	machine, next := i.Owner.Machine(task.Placement.Machine), &member.AtHome(i.job, i.job.Newest(), index).Spec.TaskSpec
	room := &machine.Room
	if i.touched[machine.ID] {
		room = i.index().Room(machine.ID)
	}

	if i.job.Type() == structs.JobSystem || i.job.StaysPut(task) {
		room = room.ForSystem()
	}

	freed := room.Without(i.job.SpecOf(task), task.Placement.Ports, task.Placement.GPUs)
	if freed.Check(next, nil, nil) != fit.Fits || !i.powers(machine.ID, &freed, next) {
		return false
	}
	if !member.Bounded() || member.MayBorrow(i.job, machine.Loan) {
		return true
	}

	i.trial.Count(member, i.job, task, -1)
	if i.trial.Check(member, machine.Facts, machine.Loan, shard.AmountOf(next)).Short != "" {
		i.trial.Count(member, i.job, task, +1)
		return false
	}
	i.trial.Enter(member, machine.Facts, shard.AmountOf(next))
	return true
}

// DrawsMore reports whether the newest version would need more watts than the task with the index has, under a limit.
func (i *Instead) DrawsMore(index int) bool {
	task := i.job.Task(index)
	machine := i.Owner.Machine(task.Placement.Machine)
	if machine.Power == nil {
		return false
	}
	freed := machine.Room.Without(i.job.SpecOf(task), task.Placement.Ports, task.Placement.GPUs)
	return freed.Watts(&machine.Power.Model, machine.Facts, &i.job.Newest().Spec.TaskSpec) > machine.Watts()
}

// Replaceable says which of some tasks, taken in order, would find a machine for the
// version if each gave up the one that it has. It plans nothing.
func (a *Allocator) Replaceable(job *shard.Job, version *shard.Version, indexes []int) []bool {
	before, member := a.copy(), a.member(job)
	defer func() { a.books = before }()

	holdings := make([]fleet.Holding, len(indexes))
	for i, index := range indexes {
		if task := job.Task(index); task.Placed() {
			a.refresh(a.Owner.Machine(task.Placement.Machine))
			holdings[i] = fleet.Holding{Spec: job.SpecOf(task), Ports: task.Placement.Ports, GPUs: task.Placement.GPUs}
			holdings[i].Count = func(sign int) { a.ledger.Count(member, job, task, sign) }
		}
	}

	request, ways := a.request(job, version, indexes), a.ways(job)
	a.limitsFor(job, version, ways[len(ways)-1]).offerFree(request)
	return a.index().Try(request, holdings)
}
