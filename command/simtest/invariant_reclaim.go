package simtest

import (
	"fmt"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markReclaimed    = newMark("an opportunistic task is placed in an offer")
	markGuardEvicts  = newMark("an agent evicts a run by itself")
	markGuardFreezes = newMark("an agent suspends a run by itself")
	markExpelled     = newMark("the servers evict an opportunistic task")
	markRequeued     = newMark("batch work is evicted, and keeps its retries")
	markHandFrozen   = newMark("a run is suspended because a user asked")
)

// watchReclaim checks that opportunistic tasks are placed only within what others have reserved and is offered, that
// no other task is evicted, or frozen unless a user asked, that an eviction costs no retry, and that a suspended job gets no placement.
// That no other task waits for them is for convergence, whose books leave them out.
func watchReclaim(v invariant) {
	everSuspended := map[structs.JobID]bool{}

	v.on.changed.add(func(c *change) {
		for job := range c.after.Jobs() {
			if job.Suspended {
				everSuspended[newestOf(job).ID()] = true
			}
		}
		for _, held := range c.begun {
			v.checkPlacing(held)
		}
		for _, held := range c.ended {
			v.checkRequeued(held, c.after.Job(held.job.Name))
		}
	})

	v.on.stopped.add(func(r *run) {
		if r.order.Cause == structs.ExitEvicted {
			v.markIf(v.ledger.of(r).stopped == 0 && !v.ledger.of(r).givenUp, markGuardEvicts)
			if !r.spec.Opportunistic {
				v.fail("%s evicts %v, which is guaranteed", r.machine.name, r.Key)
			}
		}
	})

	v.on.suspended.add(func(r *run) {
		asked := everSuspended[r.Key.Task.JobID()]
		if !asked && !r.spec.Opportunistic {
			v.fail("%s suspends %v, which is guaranteed, and nobody asked", r.machine.name, r.Key)
		}
		v.markIf(!asked, markGuardFreezes)
		v.markIf(!r.spec.Opportunistic, markHandFrozen)
	})
}

func (v invariant) checkPlacing(held holder) {
	if held.job.Suspended {
		v.fail("%s is placed, and its job is suspended", held.stay)
	}
	if !held.spec().Opportunistic {
		return
	}

	machine := held.machine()
	if total := loadOn(held.member, machine.ID, nil); held.member.Owner.Spec.Reclaim == nil || !total.withinOffer(machine) {
		v.fail("%s is placed on %s, which offers %+v, and has %+v", held.stay, machine.Name, machine.Offer, total)
	}
	v.mark(markReclaimed)
}

func (l *load) withinOffer(machine *shard.Machine) bool {
	offer := machine.Offer.Slack
	return l.reclaimed.CPU <= min(offer.CPU, l.used.CPU) && l.reclaimed.Memory <= min(offer.Memory, l.used.Memory)
}

func (v invariant) checkRequeued(held holder, job *shard.Job) {
	if job == nil {
		return
	}

	task := job.Task(held.task.Index)
	if task.Last != nil && task.Last.Run.Placement == held.placement && task.Last.Exit != nil && task.Last.Exit.Cause == structs.ExitEvicted {
		if task.Outcome != "" || task.Failures > held.record.Failures {
			v.fail("%s was evicted, and is stored as %+v", held.stay, *task)
		}
		v.markIf(typeOf(job) == structs.JobBatch, markRequeued)
	}
}

// mustLeave reports whether an opportunistic task may not stay on a machine.
func mustLeave(e *shard.Entitlement, machine *shard.Machine) bool {
	return e.Owner.Spec.Reclaim == nil || !mayRunIn(e, machine) || isDeparting(machine) || drains(machine.Unavailable)
}

// suspensionComplaint is the user who comes back to resume a job.
func (w *world) suspensionComplaint() string {
	for e := range w.ledger.state.Entitlements() {
		for job := range e.Jobs() {
			if job.Suspended {
				w.users.send(e.Name, &shard.SuspendJob{Job: newestOf(job).ID(), Resume: true})
				return "job " + job.Name + " is not resumed when a user asks"
			}
		}
	}
	return ""
}

// guestComplaint judges an opportunistic job at rest. How its rollout stands depends on offers that have come and gone.
func (s *settling) guestComplaint() string {
	for index := range s.job.Span() {
		switch task := s.job.Task(index); {
		case isPlaced(task) && !isDown(s.e.Machine(task.Placement.Machine)) && mustLeave(s.e, s.e.Machine(task.Placement.Machine)):
			return fmt.Sprintf("has task %d, which has not been evicted", index)
		case !isPlaced(task) && index < s.job.Count && task.Outcome == "":
			if complaint := s.offerComplaint(s.nextSpec(task)); complaint != "" {
				return fmt.Sprintf("has task %d, which %s", index, complaint)
			}
		}
	}
	return s.statusComplaint()
}

func (s *settling) offerComplaint(spec *structs.Job) string {
	for machine := range s.e.Machines() {
		total := loadOn(s.e, machine.ID, nil)
		if !mustLeave(s.e, machine) && isOpen(machine, spec) && total.take(machine, &spec.TaskSpec) && total.withinOffer(machine) {
			return "waits although " + machine.Name + " offers enough"
		}
	}
	return ""
}
