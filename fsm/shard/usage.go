package shard

import "github.com/twine/twine/structs"

// usage is what tasks reserve, by the kind of place that they have. It changes in the
// step that places or ends a task. A task on a lost machine counts for nothing.
type usage map[place]structs.Demand

type place struct {
	region, machineType string
	loan, borrowed      bool
	opportunistic       bool
}

func (u *usage) add(at place, tasks int, each structs.Amount) {
	if *u == nil {
		*u = usage{}
	}
	if sum := (*u)[at].With(tasks, each); sum.Tasks == 0 {
		delete(*u, at)
	} else {
		(*u)[at] = sum
	}
}

// charge adds a task that is placed on the machine to the usage, or with -1 takes it off.
// The account and its owner's must be the caller's own.
func (e *Entitlement) charge(machine *Machine, job *Job, task *Task, sign int) {
	if machine.Loses(task) {
		return
	}

	at := place{machine.Facts.Topology.Region, machine.Facts.Type, machine.Loan, task.Placement.Borrowed, job.Opportunistic()}
	reserved := job.SpecOf(task).Resources.Amount()
	e.usage.add(at, sign, reserved)
	e.shared.add(at, sign, reserved)
}

// recharge makes a change to a machine that may alter what its tasks count for.
func (tx *txn) recharge(machine *Machine, change func()) {
	each := func(sign int) {
		for _, ref := range machine.Tasks {
			job := tx.JobOf(ref)
			tx.open.of(ref.Entitlement).charge(machine, job, job.Task(ref.Index), sign)
		}
	}

	each(-1)
	change()
	each(+1)
}

// Usage is what an entitlement's tasks reserve. A parent's includes its children's.
type Usage struct {
	// Total is all of it, and Borrowed the part that counts against no quota.
	Total, Borrowed structs.Demand
	// Reclaimed is what opportunistic tasks ask for, which is no part of the rest.
	Reclaimed structs.Demand
	// ByQuota has what counts against each of the entitlement's quotas.
	ByQuota []structs.Demand
}

// Usage returns what the entitlement's tasks reserve.
func (e *Entitlement) Usage() Usage {
	counted, quotas := e.shared, e.Spec.Quotas
	if e.IsChild() {
		counted = e.usage
	}

	sum := Usage{ByQuota: make([]structs.Demand, len(quotas))}
	for at, demand := range counted {
		if at.opportunistic {
			sum.Reclaimed = sum.Reclaimed.Add(demand)
			continue
		}

		sum.Total = sum.Total.Add(demand)
		if at.borrowed || e.BarsLoan(at.loan) {
			sum.Borrowed = sum.Borrowed.Add(demand)
		} else if i := structs.QuotaFor(quotas, at.region, at.machineType); i >= 0 {
			sum.ByQuota[i] = sum.ByQuota[i].Add(demand)
		}
	}
	return sum
}

// BarsLoan reports whether a machine that is or is not a loan is only for tasks that borrow.
// An owner with no quota has nothing to go beyond, so there every task may use a loan.
func (e *Entitlement) BarsLoan(loan bool) bool { return loan && len(e.Owner.Spec.Quotas) > 0 }

// Borrows reports whether a task that is placed counts against no quota.
func (e *Entitlement) Borrows(task *Task) bool {
	return task.Placement.Borrowed || e.BarsLoan(e.Machine(task.Placement.Machine).Loan)
}

// Bounded reports whether any quota or pin applies to the entitlement's tasks.
func (e *Entitlement) Bounded() bool {
	own, owner := &e.Spec, &e.Owner.Spec
	return len(own.Quotas)+len(owner.Quotas)+len(own.Datacenters)+len(owner.Datacenters) > 0
}
