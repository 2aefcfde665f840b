package broker

import (
	"cmp"
	"iter"
	"slices"

	"github.com/twine/twine/structs"
)

// Holding sums up like machines that count for one entitlement. A machine that is down or draining
// counts for nobody, and one that is being recalled for whoever gets it next. No Amount has its RRU.
type Holding struct {
	Region, Datacenter, Type string

	Owned, Loans structs.Amount
}

// account is what the indexes know of one entitlement. A stored one is never changed.
type account struct {
	// machines counts all that it owns or is to get, up or not.
	machines int
	// holdings are sorted, and none is empty.
	holdings []Holding
}

// Holdings returns the sums of the machines that count for an entitlement.
func (m *Machines) Holdings(entitlement string) []Holding {
	return m.accounts.Get(entitlement).holdings
}

// Involve reports whether the entitlement owns any machine, or is to get one.
func (m *Machines) Involve(entitlement string) bool { return m.accounts.Get(entitlement).machines > 0 }

// CountOf returns how many machines the entitlement owns, or is to get.
func (m *Machines) CountOf(entitlement string) int { return m.accounts.Get(entitlement).machines }

// HeldByOthers reports whether any machine is in other hands than the entitlement's.
func (m *Machines) HeldByOthers(entitlement string) bool {
	return m.accounts.Len() > 1 || (m.accounts.Len() == 1 && !m.Involve(entitlement))
}

// Recalled yields the machines that are being recalled, in the order of their ids.
func (m *Machines) Recalled() iter.Seq[*Machine] { return m.recalled.Values() }

// count adds a record to its entitlements' accounts, or with -1 takes it off them.
func (m *Machines) count(machine *Machine, sign int) {
	if machine.Owner == "" {
		return
	}
	m.book(machine.Owner, machine, sign, machine.Recall == nil)
	if machine.Recall != nil {
		m.book(machine.Recall.For, machine, sign, true)
	}
}

func (m *Machines) book(entitlement string, machine *Machine, sign int, counts bool) {
	books := m.accounts.Get(entitlement)
	if books.machines += sign; books.machines == 0 {
		m.accounts.Delete(entitlement)
		return
	}

	if counts && machine.Counts() {
		books.holdings = withMachine(slices.Clone(books.holdings), machine, sign)
	}
	m.accounts.Set(entitlement, books)
}

func withMachine(holdings []Holding, machine *Machine, sign int) []Holding {
	facts := machine.Facts
	like := Holding{Region: facts.Topology.Region, Datacenter: facts.Topology.Datacenter, Type: facts.Type}
	at, found := slices.BinarySearchFunc(holdings, like, func(a, b Holding) int {
		return cmp.Or(cmp.Compare(a.Region, b.Region), cmp.Compare(a.Datacenter, b.Datacenter), cmp.Compare(a.Type, b.Type))
	})
	if !found {
		holdings = slices.Insert(holdings, at, like)
	}

	amount := structs.AmountOf(facts.Capacity)
	amount.Machines = 1
	sum := &holdings[at].Owned
	if machine.Loan && machine.Recall == nil {
		sum = &holdings[at].Loans
	}

	if *sum = sum.Add(amount.Times(sign)); holdings[at] == like {
		return slices.Delete(holdings, at, at+1)
	}
	return holdings
}
