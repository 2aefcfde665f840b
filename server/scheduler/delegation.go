package scheduler

import (
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/structs"
)

const (
	// maxProbed is how many of the tasks that wait for an application scheduler are tried, to tell whether machines are short.
	maxProbed = 16
	// choiceGrace is the least time that an idle machine is held while tasks wait for an application scheduler,
	// which may have just claimed it.
	choiceGrace = 10 * time.Second
)

// planDelegation sees to a job's fallback, and to the placements that its scheduler has reserved.
func (p *planner) planDelegation() {
	p.plan.AsFallback = p.job.Newest().Spec.Scheduler != nil && !p.job.Delegated()
	if at := p.entitlement.FallsBackAt(p.job); !at.IsZero() && p.reached(at) {
		p.plan.FallBack = true
	}

	reservations := p.entitlement.ReservationsOf(p.job)
	for _, index := range slices.Sorted(maps.Keys(reservations)) {
		if !p.pursue(reservations[index]) {
			p.plan.Settle = append(p.plan.Settle, index)
			p.bytes -= stepBytes
		}
	}
}

// pursue places a reservation's task, or keeps its room while the victims make way. It reports whether the reservation goes on.
func (p *planner) pursue(r *shard.Reservation) bool {
	if !p.entitlement.Stands(r) || p.halted() != (r.Basis.Halted || p.job.Preparing()) {
		return false
	}

	var victims []structs.TaskID
	for _, victim := range r.Victims {
		if _, job := p.entitlement.Remains(victim); job != nil {
			victims = append(victims, victim.TaskID)
		}
	}
	if len(victims) == 0 {
		if placing, fits := p.allocator.Redeem(p.job, r); fits {
			p.addPlacings([]shard.Placing{placing})
		}
		return false
	}

	chosen, holds := p.allocator.Honor(p.job, r, victims)
	if holds {
		waits := p.wantRoom()
		waits.victims, waits.machines = append(waits.victims, chosen...), append(waits.machines, r.Machine)
	}
	return holds
}

// supply does for a job that an application scheduler places what that cannot: it takes tasks back to their volumes,
// and has machines recalled when those that are held or free are too few. It preempts nothing, and chooses no machine.
func (p *planner) supply() {
	reserved, gang := p.entitlement.ReservationsOf(p.job), p.job.Newest().Spec.Gang

	for _, b := range p.waitingTasks(gang) {
		b.indexes = slices.DeleteFunc(b.indexes, func(index int) bool { return reserved[index] != nil })
		indexes := p.placeAtHome(b)
		if len(indexes) == 0 || p.entitlement.Unattended(p.job) {
			continue
		}
		p.wantRoom().handedOut = true
		indexes = p.keepRoomForReplaced(b.version, indexes)

		probed := indexes
		if !gang {
			probed = indexes[:min(len(indexes), maxProbed)]
		}
		var left []int
		p.allocator.Attempt(p.job, func() bool {
			_, left = p.allocator.Place(p.job, b.version, probed)
			return false
		})

		if len(left) > 0 {
			kept := len(p.allocator.MachinesOf(p.job))
			p.makeRoom(b.version, indexes[len(probed)-len(left):])
			p.waits.machines = append(p.waits.machines, p.allocator.MachinesOf(p.job)[kept:]...)
		}
	}
}

// keepRoomForReplaced holds room for tasks that have just stopped, which they did only because they had some. Any job that
// waits would otherwise take it before their scheduler has heard. It returns the other tasks.
func (p *planner) keepRoomForReplaced(version *shard.Version, indexes []int) (others []int) {
	var replaced []int
	for _, index := range indexes {
		task := p.job.Task(index)
		hadRoom := !task.Placed() && task.Last != nil && (task.Last.Cause.Rolls() || task.Last.Cause.Evacuates())
		if hadRoom && !p.reached(task.UnavailableSince.Add(choiceGrace)) {
			replaced = append(replaced, index)
		} else {
			others = append(others, index)
		}
	}
	if len(replaced) == 0 || p.job.Newest().Spec.Gang {
		return indexes
	}

	kept := len(p.allocator.MachinesOf(p.job))
	_, left := p.allocator.Place(p.job, version, replaced)
	p.waits.machines = append(p.waits.machines, p.allocator.MachinesOf(p.job)[kept:]...)
	return append(others, left...)
}

// awaitsScheduler reports whether a stop waits because nobody is there to place the task again.
func (p *planner) awaitsScheduler(s stop) bool {
	return p.entitlement.Unattended(p.job) && p.needsRoom(s) && !p.pinnedDown(s.task)
}

// keepsForChoice reports whether an idle machine stays for now, since an application scheduler may be about to use it.
func (p *pass) keepsForChoice(machine *shard.Machine, boxedIn bool) bool {
	handedOut := false
	for _, waits := range p.waiting {
		handedOut = handedOut || waits.handedOut
	}

	due := machine.IdleSince.Add(max(choiceGrace, p.owner.Spec.IdleTimeout.Std()))
	if boxedIn || machine.Loan {
		due = machine.IdleSince.Add(choiceGrace)
	}
	if !handedOut || machine.Room.Down || !p.now.Before(due) {
		return false
	}
	p.idle.due = pace.Earlier(p.idle.due, due)
	return true
}

// HandedOut returns, by version, the first of the tasks that wait for a job's application scheduler to choose their
// machines. It also returns when time alone adds to them, or the zero time.
func HandedOut(member *shard.Entitlement, job *shard.Job, now time.Time) (byVersion map[int][]int, wake time.Time) {
	if job.Stopped {
		return nil, wake
	}

	byVersion, reserved := map[int][]int{}, member.ReservationsOf(job)
	for index, count := 0, 0; index < job.Count && count < structs.MaxChoices; index++ {
		task := job.Task(index)
		if !member.Unhoused(task) || reserved[index] != nil {
			continue
		}

		switch version := VersionFor(job, task, job.Basis().Halted); {
		case !member.NeedsChoice(job, index, version, now):
		case now.Before(task.RetryAt):
			wake = pace.Earlier(wake, task.RetryAt)
		default:
			byVersion[version.Number] = append(byVersion[version.Number], index)
			count++
		}
	}
	return byVersion, wake
}
