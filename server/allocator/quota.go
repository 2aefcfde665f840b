package allocator

import (
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// Surplus returns the tasks that must cease to count against the family's quotas for
// the rest to be within them, the least important first. Only a change of terms or machines makes any.
func (a *Allocator) Surplus() (surplus []structs.TaskID) {
	if !overdrawn(a.Owner) {
		return nil
	}

	var tenants []tenant
	for member := range a.Owner.Family() {
		for job := range member.Jobs() {
			for index, task := range job.Tasks() {
				if task.Placed() && !job.Opportunistic() && !member.Borrows(task) && !member.Machine(task.Placement.Machine).Loses(task) {
					tenants = append(tenants, newTenant(member, job, index))
				}
			}
		}
	}
	slices.SortFunc(tenants, firstToGo(structs.CauseQuota))

	var ledger shard.Ledger
	for _, t := range tenants {
		machine := a.Owner.Machine(t.task.Placement.Machine)
		ledger.Count(t.member, t.job, t.task, -1)

		if ledger.Check(t.member, machine.Facts, machine.Loan, shard.AmountOf(t.job.SpecOf(t.task))).Short != "" {
			surplus = append(surplus, t.ref)
		} else if !t.task.Stopping() {
			ledger.Count(t.member, t.job, t.task, +1)
		}
	}
	return surplus
}

func overdrawn(owner *shard.Entitlement) bool {
	for member := range owner.Family() {
		if quotas := member.Spec.Quotas; len(quotas) > 0 {
			for i, used := range member.Usage().ByQuota {
				if quotas[i].Short(structs.Amount{}, used.Amount()) != "" {
					return true
				}
			}
		}
	}
	return false
}

// Barred returns why a task that is placed cannot count against its quotas where it is, or "".
// One that counts already is not held to their size, which is for Surplus to say.
func (a *Allocator) Barred(member *shard.Entitlement, job *shard.Job, task *shard.Task) string {
	var amount structs.Amount
	if task.Placement.Borrowed {
		amount = shard.AmountOf(job.SpecOf(task))
	}
	machine := a.Owner.Machine(task.Placement.Machine)
	return a.ledger.Check(member, machine.Facts, machine.Loan, amount).Short
}

// Regularize returns the steps that bring a job's borrowed tasks within its quotas, as far as those have room.
func (a *Allocator) Regularize(job *shard.Job, most int) (steps []shard.Charging) {
	member, newest := a.member(job), &job.Newest().Spec
	if newest.Borrow && !a.ledger.OpenIn(member, "", shard.AmountOf(&newest.TaskSpec)) {
		return nil
	}

	for index, task := range job.Tasks() {
		if len(steps) == most {
			break
		}
		if !task.Placement.Borrowed || task.Placement.Unconfirmed || task.Stopping() || a.Barred(member, job, task) != "" {
			continue
		}

		steps = append(steps, a.Charge(job, index))
	}
	return steps
}

// Charge plans that a borrowed task, which nothing bars, counts against its quotas.
func (a *Allocator) Charge(job *shard.Job, index int) shard.Charging {
	task := job.Task(index)
	a.ledger.Enter(a.member(job), a.Owner.Machine(task.Placement.Machine).Facts, shard.AmountOf(job.SpecOf(task)))
	return shard.Charging{Target: shard.Target{Index: index, Placement: task.Placement.ID}}
}
