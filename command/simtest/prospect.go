package simtest

import (
	"slices"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// prospect works out where a job's waiting tasks could go, by trying every machine.
type prospect struct {
	pool *root.State
	e    *shard.Entitlement
	job  *shard.Job
	// gone are the tasks whose room and quota count as free.
	gone func(holder) bool

	where   whereabouts
	spent   spending
	promise *promise
}

// newProspect leaves out one task, which may be nil.
func newProspect(pool *root.State, e *shard.Entitlement, job *shard.Job, instead *shard.Task) *prospect {
	p := &prospect{pool: pool, e: e, job: job, where: whereaboutsIn(e, instead), promise: promiseTo(pool, e.Owner.Name)}
	return p.without(func(held holder) bool { return held.record == instead })
}

func (p prospect) without(gone func(holder) bool) *prospect {
	p.gone, p.spent = gone, spendingIn(p.e, gone)
	return &p
}

func (p *prospect) withinQuota(machine *shard.Machine, spec *structs.Job) bool {
	return p.spent.breach(p.e, machine, reservedBy(&spec.TaskSpec), false) == ""
}

func (p *prospect) hasRoom(machine *shard.Machine, spec *structs.Job) bool {
	return isOpen(machine, spec) && loadOn(p.e, machine.ID, p.gone).takes(machine, &spec.TaskSpec)
}

// promises reports whether a machine would take a task within its quotas.
func (p *prospect) promises(machine *shard.Machine, spec *structs.Job) bool {
	return p.withinQuota(machine, spec) && p.hasRoom(machine, spec) && p.where.barred(machine, spec) == ""
}

// takes reports whether it would take one within its quotas or beyond them.
func (p *prospect) takes(machine *shard.Machine, spec *structs.Job) bool {
	return p.allows(machine, spec) && p.hasRoom(machine, spec) && p.where.barred(machine, spec) == ""
}

func (p *prospect) allows(machine *shard.Machine, spec *structs.Job) bool {
	return mayBorrow(p.e, p.job, machine) || p.withinQuota(machine, spec)
}

// vacant returns a machine as the entitlement would get it.
func (p *prospect) vacant(record *broker.Machine) *shard.Machine {
	machine := vacant(record)
	machine.Loan = !p.promise.covers(record)
	return machine
}

// withinReach returns the machines that the entitlement holds, and those that are free.
func (p *prospect) withinReach() []*shard.Machine {
	machines := slices.Collect(p.e.Machines())
	for record := range p.pool.Machines.All() {
		if isFree(record) && canTake(record, p.e.Owner.Spec.Profile) {
			machines = append(machines, p.vacant(record))
		}
	}
	return machines
}

// hasPlace reports whether a task could be placed without disturbing any other.
func (p *prospect) hasPlace(spec *structs.Job) bool {
	return slices.ContainsFunc(p.withinReach(), func(machine *shard.Machine) bool { return p.takes(machine, spec) })
}

// remedy says how a task could be given a place, or is empty.
func (p *prospect) remedy(spec *structs.Job) string {
	if p.hasPlace(spec) {
		return "a machine has room"
	}

	for record := range p.pool.Machines.All() {
		others := record.Owner != "" && record.Owner != p.e.Owner.Name && record.DownSince.IsZero() && len(record.Unavailable) == 0
		switch {
		case !others || !canTake(record, p.e.Owner.Spec.Profile) || !p.promise.covers(record) || !p.promises(vacant(record), spec):
		case record.Loan:
			return "it is promised a machine, and the loan " + record.Name + " would do"
		case p.swappable(record):
			return "it is promised a machine, and the owner of " + record.Name + " could have another"
		}
	}

	rank := rankOf(p.e, p.job, false)
	cleared := p.without(func(held holder) bool {
		needed := slices.ContainsFunc(spec.Near, func(near structs.Affinity) bool { return near.Required && p.e.Job(near.Job) == held.job })
		return held.job != p.job && !needed && held.mayBePreempted() && held.rank() < rank
	})
	for machine := range p.e.Machines() {
		if cleared.promises(machine, spec) {
			return "less important tasks could make room on " + machine.Name
		}
	}
	return ""
}

// swappable reports whether an owner who is promised a number of machines could have a spare one instead
// of this. It is not asked to if the promise that waits could have a spare one itself, whatever its job thinks of that.
func (p *prospect) swappable(record *broker.Machine) bool {
	holder := promiseTo(p.pool, record.Owner)
	at := holder.quotaOf(record)
	if at < 0 || holder.quotas[at].Machines == nil || holder.quotas[at].RRU != nil {
		return false
	}

	replaced := false
	for spare := range p.pool.Machines.All() {
		if spare.Owner == p.e.Owner.Name || !spare.DownSince.IsZero() || len(spare.Unavailable) > 0 || spare.Owner != "" && !spare.Loan {
			continue
		}
		if p.promise.covers(spare) && p.promise.quotaOf(spare) == p.promise.quotaOf(record) {
			return false
		}
		replaced = replaced || holder.quotaOf(spare) == at && canTake(spare, p.pool.Entitlement(record.Owner).Spec.Profile)
	}
	return replaced
}

// housesGang reports whether so many like tasks could all be placed together. Which machines suit a rule between
// tasks is a matter of luck, and so is which free machines a quota is spent on: it counts on neither, nor on
// a free machine of which system jobs would have a part.
func (p *prospect) housesGang(spec *structs.Job, tasks int) bool {
	if slices.ContainsFunc(spec.Spread, func(spread structs.Spread) bool { return spread.MaxPer > 0 }) {
		return false
	}

	for _, machine := range p.withinReach() {
		if p.e.Machine(machine.ID) == nil && (hasSystemJob(p.e) || len(p.e.Owner.Spec.Quotas) > 0 && !newestOf(p.job).Borrow) {
			continue
		}

		total := loadOn(p.e, machine.ID, p.gone)
		for isOpen(machine, spec) && p.where.barred(machine, spec) == "" && p.allows(machine, spec) && total.take(machine, &spec.TaskSpec) {
			p.spent.add(p.e, machine, reservedBy(&spec.TaskSpec))
			tasks--
		}
	}
	return tasks <= 0
}

func hasSystemJob(e *shard.Entitlement) bool {
	for member := range family(e) {
		for job := range member.Jobs() {
			if typeOf(job) == structs.JobSystem && !job.Stopped {
				return true
			}
		}
	}
	return false
}

// rankOf orders the tasks of a family: those within their quotas first, then by priority, and then those with a child's promise.
func rankOf(e *shard.Entitlement, job *shard.Job, borrowed bool) int {
	rank := 10 * min(*newestOf(job).Priority, *e.Spec.MaxPriority, *e.Owner.Spec.MaxPriority)
	switch {
	case newestOf(job).Opportunistic:
		return rank - 20_000
	case borrowed:
		return rank - 10_000
	case e.Spec.Parent != "" && len(e.Spec.Quotas) > 0:
		return rank + 1
	}
	return rank
}

func (h holder) rank() int { return rankOf(h.member, h.job, h.borrows()) }

func (h holder) mayBePreempted() bool {
	return typeOf(h.job) != structs.JobSystem && !h.record.Placement.Unconfirmed
}
