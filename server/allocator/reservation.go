package allocator

import (
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// Redeem plans the placement of a reservation whose victims have exited, if it still fits.
func (a *Allocator) Redeem(job *shard.Job, r *shard.Reservation) (shard.Placing, bool) {
	machine := a.Owner.Machine(r.Machine)
	a.refresh(machine)
	if a.index().Room(machine.ID).Down || !a.Meets(job, machine) {
		return shard.Placing{}, false
	}
	return a.placeOn(job, job.Version(r.Version), r.Task.Index, machine, r.Borrowed)
}

// Honor keeps the room of a reservation while its victims, which are placed, make way. It returns those that no earlier
// preemption of the plan has chosen, and whether the reservation can still be met.
func (a *Allocator) Honor(job *shard.Job, r *shard.Reservation, victims []structs.TaskID) (chosen []structs.TaskID, holds bool) {
	a.openLesser()
	p := &preemption{limits: a.limitsFor(job, job.Version(r.Version), r.Borrowed), job: job, future: a.ledgerLater()}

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
