package allocator

import (
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// Redeem plans the placement of a reservation whose victims have exited, if it still fits.
func (a *Allocator) Redeem(job *shard.Job, r *shard.Reservation) (shard.Placing, bool) {
	machine, version := a.Owner.Machine(r.Machine), job.Version(r.Version)
	a.refresh(machine)

	limits, before := a.limitsFor(job, version, r.Borrowed), describe(machine)
	if before.Room = new(*a.index().Room(machine.ID)); before.Room.Down || !limits.Allows(before) || !a.Meets(job, machine) {
		return shard.Placing{}, false
	}
	choice, fits := a.index().PlaceOn(machine.ID, limits.spec, seed(job, r.Task.Index))
	if !fits {
		return shard.Placing{}, false
	}

	limits.Use(before)
	return a.plan(job, version, r.Task.Index, choice, r.Borrowed), true
}

// Honor keeps the room of a reservation while its victims, which are placed, make way. It returns those that no earlier
// preemption of the plan has chosen, and whether the reservation can still be met.
func (a *Allocator) Honor(job *shard.Job, r *shard.Reservation, victims []structs.TaskID) (chosen []structs.TaskID, holds bool) {
	a.openLesser()
	p := &preemption{limits: a.limitsFor(job, job.Version(r.Version), r.Borrowed), job: job, future: a.ledger.Copy()}
	for _, ref := range a.victims {
		victim := a.tenant(ref)
		p.future.Count(victim.member, victim.job, victim.task, -1)
	}

	found := &option{machine: a.Owner.Machine(r.Machine)}
	room, ledger := a.roomLater(r.Machine), p.future.Copy()
	for _, ref := range victims {
		victim := a.tenant(ref)
		if !victim.job.Preemptible(victim.task) || victim.rank >= RankOf(p.of, job, r.Borrowed) {
			return nil, false
		}
		if a.lesser.chosen[ref] {
			continue
		}

		found.victims, chosen = append(found.victims, victim), append(chosen, ref)
		if ledger.Count(victim.member, victim.job, victim.task, -1); victim.task.Placement.Machine == r.Machine {
			room = victim.vacate(room)
		}
	}

	withinQuota := r.Borrowed || ledger.Check(p.of, found.machine.Facts, found.machine.Loan, p.amount).Short == ""
	if !withinQuota || room.Check(p.spec, nil, nil) != fit.Fits || !a.powers(r.Machine, &room, p.spec) || !a.Meets(job, found.machine) {
		return nil, false
	}

	p.vetter = a.index().Vet(&fleet.Request{Spec: p.spec})
	p.settle(found, seed(job, r.Task.Index))
	return chosen, true
}
