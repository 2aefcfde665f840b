package allocator

import (
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/shard"
)

// Ahead calls plan to keep room for the replacement of a task that still runs. Meanwhile the task's quota, its
// place in its job's spread and, to a preemption, its room count as free. Plan reports whether it kept any.
func (a *Allocator) Ahead(job *shard.Job, index int, plan func() bool) bool {
	a.openLesser()
	own := newTenant(a.member(job), job, index)
	home := own.task.Placement.Machine
	before := a.roomLater(home)

	a.outgoing, a.lesser.rooms[home] = &own, own.vacate(before)
	a.ledger.Count(own.member, job, own.task, -1)
	kept := plan()
	a.ledger.Count(own.member, job, own.task, +1)

	if a.outgoing = nil; !kept {
		a.lesser.rooms[home] = before
	}
	return kept
}

// Stay keeps room for the newest version on the machine of the task that Ahead is about, if it will fit there.
func (a *Allocator) Stay() bool {
	job, task := a.outgoing.job, a.outgoing.task
	machine, version := a.Owner.Machine(task.Placement.Machine), a.outgoing.member.AtHome(job, job.Newest(), a.outgoing.ref.Index)
	limits, room := a.limitsFor(job, version, a.outgoing.member.Borrows(task)), a.roomLater(machine.ID)

	vetter, later := a.index().Vet(a.request(job, version, nil)), describe(machine)
	if later.Room = &room; room.Check(limits.spec, nil, nil) != fit.Fits || !vetter.Passes(machine.ID) || !limits.Allows(later) {
		return false
	}
	limits.keep(vetter, job, machine, seed(job, a.outgoing.ref.Index))
	return true
}
