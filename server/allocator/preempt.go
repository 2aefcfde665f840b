package allocator

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// enoughOptions is how many machines that could be cleared for a task are compared.
const enoughOptions = 64

// Preempt chooses tasks that are to make way for those of a job, and keeps their room and quota for
// it. It returns the victims, and the tasks that no victims would help. Only, if set, is the one machine that will do.
func (a *Allocator) Preempt(
	job *shard.Job, version *shard.Version, indexes []int, only *shard.Machine,
) (victims []structs.TaskID, left []int) {
	a.openLesser()
	before, ways := len(a.victims), a.ways(job)
	if only != nil {
		ways = []bool{a.member(job).BarsLoan(only.Loan)}
	}
	for _, borrowed := range ways {
		p := &preemption{limits: a.limitsFor(job, version, borrowed), job: job, only: only, since: waitingSince(job, indexes)}
		p.rank = RankOf(p.of, job, borrowed)
		indexes = p.run(version, indexes)
	}
	return slices.Clone(a.victims[before:]), indexes
}

// Demotes reports whether a victim need give up only its quota, and can stay by borrowing.
func (a *Allocator) Demotes(victim structs.TaskID) bool {
	return a.lesser != nil && a.lesser.demoted[victim]
}

// preemption makes room for like tasks.
type preemption struct {
	*limits

	job   *shard.Job
	only  *shard.Machine
	rank  Rank
	since time.Time

	vetter fleet.Vetter
	// tenants are all that may have to go, the first to go first, and machines are where room may be made.
	tenants   []tenant
	machines  []*shard.Machine
	byMachine map[string][]tenant
	// future is the ledger once the victims have gone.
	future shard.Ledger
}

func (p *preemption) run(version *shard.Version, indexes []int) (left []int) {
	if len(indexes) == 0 || !p.gather(version) {
		return indexes
	}

	// A task that is replaced gives up its place on a lost machine, which max_per would otherwise hold against it.
	request := p.request(p.job, version, nil)
	for _, index := range indexes {
		if lost := &p.job.Task(index).Placement; lost.Unconfirmed {
			leaveOut(request, lost.Machine)
		}
	}

	p.vetter, p.future = p.index().Vet(request), p.ledgerLater()

	for i, index := range indexes {
		best := p.choose()
		if best == nil {
			return indexes[i:]
		}
		p.settle(best, seed(p.job, index))
	}
	return nil
}

// gather lists the tenants and machines, and reports whether there is anyone to preempt.
func (p *preemption) gather(version *shard.Version) bool {
	gang := p.job.Newest().Spec.Gang
	for _, group := range p.lesser.upTo(p.rank, gang) {
		// All that an opportunistic task can have which another kind needs is the number of a port.
		if group.job.Opportunistic() && !p.spec.Opportunistic && len(p.spec.Ports)*len(group.job.Newest().Spec.Ports) == 0 {
			continue
		}

		// Without a task that it must be near, it could not use the room, and the victim would come back to be preempted again.
		if group.member.Name == p.of.Name && slices.ContainsFunc(version.Spec.Near, func(near structs.Affinity) bool {
			return near.Required && near.Job == group.job.Name
		}) {
			continue
		}

		for index, task := range group.job.Tasks() {
			if !task.Placed() || task.Placement.Unconfirmed || task.KeepsPlace() || group.job == p.job {
				continue
			}
			t := newTenant(group.member, group.job, index)
			if t.rank < p.rank || (gang && t.rank == p.rank && t.overtook(p.job, p.since)) {
				p.tenants = append(p.tenants, t)
			}
		}
	}
	slices.SortFunc(p.tenants, firstToGo(structs.CausePreempt))

	if p.only != nil {
		p.machines = []*shard.Machine{p.only}
		return len(p.tenants) > 0
	}

	listed := map[string]bool{}
	for _, t := range p.tenants {
		if id := t.task.Placement.Machine; !listed[id] {
			listed[id], p.machines = true, append(p.machines, p.Owner.Machine(id))
		}
	}

	// Where only quota is short, the task may go on a machine that no victim is on.
	if len(p.tenants) > 0 && p.of.Bounded() && !p.borrowed && !p.spec.Opportunistic {
		for machine := range p.Owner.Machines() {
			if !listed[machine.ID] {
				p.machines = append(p.machines, machine)
			}
		}
	}
	return len(p.tenants) > 0
}

// choose returns the cheapest option for one more task, or nil. A machine that has none now will have none later.
func (p *preemption) choose() (best *option) {
	compared, kept := 0, 0
	for i, machine := range p.machines {
		if compared == enoughOptions || (best != nil && best.cost == cost{}) {
			p.machines = slices.Delete(p.machines, kept, i)
			return best
		}

		found := p.optionOn(machine)
		if found == nil {
			continue
		}
		if p.machines[kept], kept, compared = machine, kept+1, compared+1; best == nil || found.cost.less(best.cost) {
			best = found
		}
	}
	p.machines = p.machines[:kept]
	return best
}

func (p *preemption) settle(chosen *option, seed uint64) {
	for i, victim := range slices.Concat(chosen.victims, chosen.demoted) {
		demoted := i >= len(chosen.victims)
		if at := victim.task.Placement.Machine; !demoted {
			p.lesser.rooms[at] = victim.vacate(p.roomLater(at))
		}
		p.lesser.chosen[victim.ref], p.lesser.demoted[victim.ref] = true, demoted
		p.victims = append(p.victims, victim.ref)
		p.future.Count(victim.member, victim.job, victim.task, -1)
	}

	if p.keep(p.vetter, p.job, chosen.machine, seed); !p.borrowed {
		p.future.Enter(p.of, chosen.machine.Facts, p.amount)
	}
}

func (t *tenant) vacate(room fit.Room) fit.Room {
	return room.Without(t.job.SpecOf(t.task), t.task.Placement.Ports, t.task.Placement.GPUs)
}
