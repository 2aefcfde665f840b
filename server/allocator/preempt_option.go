package allocator

import (
	"cmp"
	"slices"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// option is a machine, with the victims whose going would let a task run there.
type option struct {
	machine *shard.Machine
	victims []tenant
	// demoted give up only their quota, and stay as borrowed.
	demoted []tenant
	cost    cost
}

// cost is the harm of an option. Tasks that are going anyway cost nothing. The zero value is none.
type cost struct {
	// highest is above zero, and rises with the rank of the most important victim.
	highest int
	// tasks counts the victims, and with one of a batch gang all of that gang.
	tasks int
	// crowding keeps the job spread, among options that are otherwise equal.
	crowding int
}

func (c cost) less(other cost) bool {
	return cmp.Or(cmp.Compare(c.highest, other.highest), cmp.Compare(c.tasks, other.tasks), cmp.Compare(c.crowding, other.crowding)) < 0
}

// optionOn returns the option on a machine, or nil if the task could not run there whoever went.
func (p *preemption) optionOn(machine *shard.Machine) *option {
	if p.only == nil && !p.vetter.Passes(machine.ID) {
		return nil
	}

	found := &option{machine: machine}
	if !p.clearRoom(found) || !p.clearQuota(found) || (p.job.Type() == structs.JobSystem && p.leavesIdle(found)) {
		return nil
	}

	gangs := map[*shard.Job]bool{}
	for _, victim := range found.victims {
		switch {
		case victim.going(structs.CausePreempt):
			continue
		case !victim.job.Newest().Spec.Gang || victim.job.Type() != structs.JobBatch:
			found.cost.tasks++
		case !gangs[victim.job]:
			gangs[victim.job], found.cost.tasks = true, found.cost.tasks+victim.job.Tally.Placed
		}
		found.cost.highest = max(found.cost.highest, int(victim.rank)+opportunisticBelow+1)
		found.cost.crowding = p.vetter.Crowding(machine.ID)
	}
	return found
}

// leavesIdle reports whether an option takes the last task that holds some machine. A system task must not
// do that: the machine would go back to the pool, the victim would take it again, and so on for ever.
func (p *preemption) leavesIdle(found *option) bool {
	stays := func(ref structs.TaskID) bool {
		job := p.Owner.JobOf(ref)
		return job.HoldsMachines() && !job.Task(ref.Index).Stopping() && !p.lesser.chosen[ref] &&
			!slices.ContainsFunc(found.victims, func(victim tenant) bool { return victim.ref == ref })
	}
	return slices.ContainsFunc(found.victims, func(victim tenant) bool {
		return !slices.ContainsFunc(p.Owner.Machine(victim.task.Placement.Machine).Tasks, stays)
	})
}

// clearRoom finds the victims on the machine. It goes no higher in rank than it must, and then
// takes few: all up to that rank, less each that can be spared, the most important and the smallest first.
func (p *preemption) clearRoom(found *option) bool {
	fits := func(room fit.Room) bool {
		return room.Check(p.spec, nil, nil) == fit.Fits && p.powers(found.machine.ID, &room, p.spec)
	}
	start := p.roomLater(found.machine.ID)

	room, here := start, p.on(found.machine)
	var gone []tenant
	for i, t := range here {
		if fits(room) && (i == 0 || t.rank != here[i-1].rank || t.going(structs.CausePreempt) != here[i-1].going(structs.CausePreempt)) {
			break
		}
		room, gone = t.vacate(room), append(gone, t)
	}
	if !fits(room) {
		return false
	}

	slices.SortStableFunc(gone, func(a, b tenant) int {
		return cmp.Or(falseFirst(a.going(structs.CausePreempt), b.going(structs.CausePreempt)), cmp.Compare(b.rank, a.rank),
			cmp.Compare(a.share(&start), b.share(&start)), cmp.Compare(a.task.Placement.ID, b.task.Placement.ID))
	})
	for _, t := range gone {
		if back := room.With(t.job.SpecOf(t.task), t.task.Placement.Ports, t.task.Placement.GPUs); fits(back) {
			room = back
		} else {
			found.victims = append(found.victims, t)
		}
	}
	return true
}

// on returns the tenants of a machine that have not been chosen yet, the first to go first.
func (p *preemption) on(machine *shard.Machine) []tenant {
	if p.byMachine == nil {
		p.byMachine = map[string][]tenant{}
		for _, t := range p.tenants {
			p.byMachine[t.task.Placement.Machine] = append(p.byMachine[t.task.Placement.Machine], t)
		}
	}
	p.byMachine[machine.ID] = slices.DeleteFunc(p.byMachine[machine.ID], func(t tenant) bool { return p.lesser.chosen[t.ref] })
	return p.byMachine[machine.ID]
}

// share returns the largest part of any of a machine's resources that the task has, in millionths.
func (t *tenant) share(room *fit.Room) int64 {
	part := func(amount, whole int64) int64 { return int64(1e6 * float64(amount) / float64(max(1, whole))) }
	has, all := &t.job.SpecOf(t.task).Resources, &room.Capacity
	return max(part(int64(has.CPU), int64(all.CPU)), part(int64(has.Memory), int64(all.Memory)), part(int64(has.GPU), int64(all.GPU)))
}

// clearQuota adds victims, from any machine, until the task is within its quotas.
func (p *preemption) clearQuota(found *option) bool {
	facts, loan := found.machine.Facts, found.machine.Loan
	if p.borrowed || p.spec.Opportunistic || !p.of.Bounded() {
		return p.of.Pins(facts)
	}

	ledger := p.future.Copy()
	for _, victim := range found.victims {
		ledger.Count(victim.member, victim.job, victim.task, -1)
	}

	refusal := ledger.Check(p.of, facts, loan, p.amount)
	for _, t := range p.tenants {
		if refusal.Quota == nil {
			break
		}
		if p.lesser.chosen[t.ref] || slices.ContainsFunc(found.victims, func(v tenant) bool { return v.ref == t.ref }) {
			continue
		}

		// It is a victim only if its going frees some of what is short.
		ledger.Count(t.member, t.job, t.task, -1)
		if after := ledger.Check(p.of, facts, loan, p.amount); !eases(refusal, after) {
			ledger.Count(t.member, t.job, t.task, +1)
		} else if refusal = after; t.job.Newest().Spec.Borrow {
			found.demoted = append(found.demoted, t)
		} else {
			found.victims = append(found.victims, t)
		}
	}
	return refusal.Short == ""
}

func eases(before, after shard.Refusal) bool {
	if after.Quota != before.Quota || after.Short != before.Short {
		return true
	}
	switch before.Short {
	case "cpu":
		return after.Used.CPU < before.Used.CPU
	case "memory":
		return after.Used.Memory < before.Used.Memory
	case "power":
		return after.Used.Power < before.Used.Power
	}
	return after.Used.GPU < before.Used.GPU
}
