package simtest

import (
	"cmp"
	"slices"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// The functions here say what quotas mean, from the stored specs and records. They use none of the product's sums or checks.

// quotaOf returns the place of the quota that a machine counts against, or -1.
func quotaOf(quotas []structs.Quota, facts *structs.Facts) int {
	for _, region := range []string{facts.Topology.Region, ""} {
		for _, machineType := range []string{facts.Type, ""} {
			if at := slices.IndexFunc(quotas, func(q structs.Quota) bool { return q.Region == region && q.Type == machineType }); at >= 0 {
				return at
			}
		}
	}
	return -1
}

func isPinned(spec *structs.Entitlement, facts *structs.Facts) bool {
	place := &facts.Topology
	return len(spec.Datacenters) == 0 || slices.Contains(spec.Datacenters, place.Datacenter) ||
		slices.Contains(spec.Datacenters, place.Region+"/"+place.Datacenter)
}

func above[T ~int | ~int64](amount T, bound *T) bool { return bound != nil && amount > *bound }
func below[T ~int | ~int64](amount T, bound *T) bool { return bound != nil && amount < *bound }

// accounts returns those whose quotas and pins bind an entitlement's tasks.
func accounts(e *shard.Entitlement) []*shard.Account {
	return slices.Compact([]*shard.Account{e.Account, e.Owner})
}

// closedLoan reports whether a machine is one on which only tasks that borrow may run.
func closedLoan(e *shard.Entitlement, machine *shard.Machine) bool {
	return machine.Loan && len(e.Owner.Spec.Quotas) > 0
}

func (h holder) borrows() bool {
	return h.record.Placement.Borrowed || h.spec().Opportunistic || closedLoan(h.member, h.machine())
}

func reservedBy(spec *structs.TaskSpec) structs.Amount {
	return structs.Amount{CPU: spec.Resources.CPU, Memory: spec.Resources.Memory, GPU: spec.Resources.GPU}
}

// spending is what tasks take of each quota of a family.
type spending map[quotaKey]structs.Amount

type quotaKey struct {
	account string
	quota   int
}

// spendingIn adds up the tasks of an entitlement's family, but for those that are gone, which may be nil.
func spendingIn(e *shard.Entitlement, gone func(holder) bool) spending {
	spent := spending{}
	for held := range tenants(e) {
		if !held.borrows() && (!isLost(held.machine()) || held.record.Placement.Maintenance.Kept) && (gone == nil || !gone(held)) {
			spent.add(held.member, held.machine(), reservedBy(held.spec()))
		}
	}
	return spent
}

func (s spending) add(e *shard.Entitlement, machine *shard.Machine, task structs.Amount) {
	for _, account := range accounts(e) {
		key := quotaKey{account.Name, quotaOf(account.Spec.Quotas, machine.Facts)}
		s[key] = s[key].Add(task)
	}
}

// breach says why a task cannot count against its quotas on a machine, or is empty. Counted says that the spending has it already.
func (s spending) breach(e *shard.Entitlement, machine *shard.Machine, task structs.Amount, counted bool) string {
	switch {
	case !mayRunIn(e, machine):
		return "is outside its datacenters"
	case closedLoan(e, machine):
		return "is on a loan"
	}

	for _, account := range accounts(e) {
		quotas := account.Spec.Quotas
		if len(quotas) == 0 {
			continue
		}
		at := quotaOf(quotas, machine.Facts)
		if at < 0 {
			return "is on a machine that " + account.Name + " has no quota for"
		}

		quota, total := &quotas[at], s[quotaKey{account.Name, at}]
		if !counted {
			total = total.Add(task)
		}
		if above(total.CPU, quota.CPU) || above(total.Memory, quota.Memory) || task.GPU > 0 && above(total.GPU, quota.GPU) {
			return "passes the quota of " + account.Name + ": " + quota.Size()
		}
	}
	return ""
}

func mayRunIn(e *shard.Entitlement, machine *shard.Machine) bool {
	return isPinned(&e.Spec, machine.Facts) && isPinned(&e.Owner.Spec, machine.Facts)
}

// mayBorrow reports whether a job's task may be on a machine without counting against its quotas.
func mayBorrow(e *shard.Entitlement, job *shard.Job, machine *shard.Machine) bool {
	spec := newestOf(job)
	return mayRunIn(e, machine) && (spec.Borrow || spec.Opportunistic || typeOf(job) == structs.JobSystem && closedLoan(e, machine))
}

// promise is what an owner is promised, with the machines that count against that.
type promise struct {
	pool   *root.State
	spec   *structs.Entitlement
	quotas []structs.Quota
	owned  []*broker.Machine
}

func promiseTo(pool *root.State, name string) *promise {
	if pool.Entitlement(name) == nil {
		return &promise{pool: pool, spec: &structs.Entitlement{Name: name}} // A leader's copy of root may lag behind its shard.
	}

	p := &promise{pool: pool, spec: &pool.Entitlement(name).Spec}
	if p.quotas = p.spec.Quotas; len(p.quotas) == 0 {
		for child := range pool.Entitlements() {
			if child.Spec.Parent == name {
				p.quotas = merged(child.Spec.Quotas) // No parent has a second child.
			}
		}
	}

	for record := range pool.Machines.All() {
		if countsFor(record) == name {
			p.owned = append(p.owned, record)
		}
	}
	return p
}

// merged returns a child's quotas as its parent's promise: one for a type adds to the one for anywhere.
func merged(quotas []structs.Quota) []structs.Quota {
	if len(quotas) != 2 || quotas[1].Type == "" {
		return quotas
	}
	a, b := &quotas[0], &quotas[1]
	return []structs.Quota{{CPU: sumOf(a.CPU, b.CPU), Memory: sumOf(a.Memory, b.Memory), GPU: sumOf(a.GPU, b.GPU)}}
}

func sumOf[T ~int64](a, b *T) *T {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(*a + *b)
}

// countsFor names the entitlement whose promise a machine counts against, or is empty.
func countsFor(record *broker.Machine) string {
	switch {
	case record == nil || !record.DownSince.IsZero() || drains(record.Unavailable):
		return ""
	case record.Recall != nil:
		return record.Recall.For
	case record.Loan:
		return ""
	}
	return record.Owner
}

func (p *promise) quotaOf(record *broker.Machine) int {
	if !isPinned(p.spec, record.Facts) {
		return -1
	}
	return quotaOf(p.quotas, record.Facts)
}

func (p *promise) amountOf(record *broker.Machine) structs.Amount {
	capacity := &record.Facts.Capacity
	amount := structs.Amount{Machines: 1, RRU: structs.WholeRRU, CPU: capacity.CPU, Memory: capacity.Memory, GPU: capacity.GPU}
	for known := range p.pool.MachineTypes() {
		if known.Name == record.Facts.Type {
			amount.RRU = known.RRU
		}
	}
	return amount
}

// covers reports whether the machine is within the promise, if it comes after all the others that count.
func (p *promise) covers(record *broker.Machine) bool {
	at := p.quotaOf(record)
	if at < 0 {
		return false
	}

	var others structs.Amount
	for _, other := range p.owned {
		if other.ID != record.ID && p.quotaOf(other) == at {
			others = others.Add(p.amountOf(other))
		}
	}

	quota, own := &p.quotas[at], p.amountOf(record)
	if quota.Machines != nil || quota.RRU != nil {
		return !above(others.Machines+1, quota.Machines) && !above(others.RRU+own.RRU, quota.RRU)
	}
	return below(others.CPU, quota.CPU) || below(others.Memory, quota.Memory) || own.GPU > 0 && below(others.GPU, quota.GPU)
}

// excess returns one of some owned machines if there is no order in which they could have come last, or else nil.
func (p promise) excess(newcomers []*broker.Machine) *broker.Machine {
	for newcomers = slices.Clone(newcomers); len(newcomers) > 0; {
		at := slices.IndexFunc(newcomers, p.covers)
		if at < 0 {
			return newcomers[0]
		}
		p.owned = slices.DeleteFunc(slices.Clone(p.owned), func(record *broker.Machine) bool { return record == newcomers[at] })
		newcomers = slices.Delete(newcomers, at, at+1)
	}
	return nil
}
