package shard

import (
	"maps"
	"slices"

	"github.com/twine/twine/structs"
)

// Ledger is the one check of whether a task is within its quotas. The planner and the shard each
// open one on a family's usage, and enter what they decide. The zero value is ready.
type Ledger struct {
	// used has, for each account that has been looked at, what counts against each of its quotas.
	used map[string][]structs.Amount
}

// Refusal says why a task cannot count against its quotas on some machine. The zero value refuses nothing.
type Refusal struct {
	// Short is "datacenter", "loan", "place" if no quota is for such a machine, or a resource.
	Short string
	// Account is whose quota it is. Quota and Used are set if a resource is short.
	Account *Account
	Quota   *structs.Quota
	Used    structs.Amount
}

// The refusals that are not about a resource.
const (
	ShortDatacenter = "datacenter"
	ShortLoan       = "loan"
	ShortPlace      = "place"
)

// Check says whether a task that reserves so much may count against the quotas on a machine.
func (l *Ledger) Check(e *Entitlement, facts *structs.Facts, loan bool, task structs.Amount) Refusal {
	switch {
	case !e.Pins(facts):
		return Refusal{Short: ShortDatacenter, Account: e.Account}
	case e.BarsLoan(loan):
		return Refusal{Short: ShortLoan, Account: e.Owner}
	}

	for _, account := range [2]*Account{e.Account, e.Owner} {
		quotas := account.Spec.Quotas
		if len(quotas) == 0 {
			continue
		}

		at := structs.QuotaFor(quotas, facts.Topology.Region, facts.Type)
		if at < 0 {
			return Refusal{Short: ShortPlace, Account: account}
		}
		if task == (structs.Amount{}) {
			continue
		}
		used := l.of(e, account)[at]
		if short := quotas[at].Short(used, task); short != "" {
			return Refusal{Short: short, Account: account, Quota: &quotas[at], Used: used}
		}
	}
	return Refusal{}
}

// OpenIn reports whether the task could count against the quotas on some machine of the region, or with "" of any.
func (l *Ledger) OpenIn(e *Entitlement, region string, task structs.Amount) bool {
	for _, account := range [2]*Account{e.Account, e.Owner} {
		quotas := account.Spec.Quotas
		open := len(quotas) == 0
		for i := 0; i < len(quotas) && !open; i++ {
			open = (region == "" || quotas[i].Region == "" || quotas[i].Region == region) && quotas[i].Short(l.of(e, account)[i], task) == ""
		}
		if !open {
			return false
		}
	}
	return true
}

// Enter counts a task on a machine against the quotas. An amount below zero takes one off.
func (l *Ledger) Enter(e *Entitlement, facts *structs.Facts, task structs.Amount) {
	l.enter(e, e.Account, facts, task)
	if e.IsChild() {
		l.enter(e, e.Owner, facts, task)
	}
}

// Count enters a task that is placed, or with -1 takes it off. One that counts against no quota is left out.
func (l *Ledger) Count(e *Entitlement, job *Job, task *Task, sign int) {
	if machine := e.Machine(task.Placement.Machine); !machine.Loses(task) && !e.Borrows(task) {
		l.Enter(e, machine.Facts, AmountOf(job.SpecOf(task)).Times(sign))
	}
}

// AmountOf returns what a task counts for against a quota.
func AmountOf(spec *structs.TaskSpec) structs.Amount {
	if spec.Opportunistic {
		return structs.Amount{}
	}
	return spec.Resources.Amount()
}

func (l *Ledger) enter(e *Entitlement, account *Account, facts *structs.Facts, task structs.Amount) {
	if at := structs.QuotaFor(account.Spec.Quotas, facts.Topology.Region, facts.Type); at >= 0 {
		used := l.of(e, account)
		used[at] = used[at].Add(task)
	}
}

func (l *Ledger) of(e *Entitlement, account *Account) []structs.Amount {
	used, known := l.used[account.Name]
	if !known {
		for _, demand := range e.Relative(account.Name).Usage().ByQuota {
			used = append(used, demand.Amount())
		}
		if l.used == nil {
			l.used = map[string][]structs.Amount{}
		}
		l.used[account.Name] = used
	}
	return used
}

// Copy returns a Ledger that goes its own way.
func (l *Ledger) Copy() Ledger {
	copied := Ledger{used: maps.Clone(l.used)}
	for name, used := range copied.used {
		copied.used[name] = slices.Clone(used)
	}
	return copied
}
