package handoff

import (
	"slices"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/structs"
)

// reclassify makes loans of the machines that the promise no longer covers, or else owns the loans that it has room for.
func (c *comparison) reclassify(settle *root.SettleMachines) {
	headroom := c.pool.Headroom(c.record.Name)
	if mayBeOver(headroom) {
		settle.Lend = c.surplus(headroom.Copy())
	}
	if len(settle.Lend) > 0 || headroom.Loans.Machines == 0 || !headroom.OpenIn("") {
		return
	}

	for _, machine := range c.heaviestFirst(true) {
		if len(settle.Own) < maxMachines && headroom.Admits(machine.Facts) {
			headroom.Count(machine.Facts, +1)
			settle.Own = append(settle.Own, root.TicketOf(machine))
		}
	}
}

// exchange has a parent with no quota own a loan on which a child's promised task runs, in place of a machine that has none such.
func (c *comparison) exchange(settle *root.SettleMachines, record *broker.Machine, held *shard.Machine) bool {
	if len(c.record.Spec.Quotas) > 0 || !record.Loan || held.Room.Down || !allocator.WeightOf(c.held, held).Promised {
		return false
	}
	if settle.Steps() > 0 {
		return true // It stays a suspect until it can be judged by a state that shows those.
	}

	headroom := c.pool.Headroom(c.record.Name)
	if headroom.Admits(record.Facts) {
		settle.Own = append(settle.Own, root.TicketOf(record))
		return true
	}

	for other := range c.held.Machines() {
		owned := c.pool.Machines.At(other.ID, other.Epoch)
		if owned == nil || owned.Loan || owned.Recall != nil || owned.Down() || allocator.WeightOf(c.held, other).Promised {
			continue
		}
		if headroom.Count(owned.Facts, -1); headroom.Admits(record.Facts) {
			settle.Lend, settle.Own = append(settle.Lend, root.TicketOf(owned)), append(settle.Own, root.TicketOf(record))
			return true
		}
		headroom.Count(owned.Facts, +1)
	}
	return false
}

// mayBeOver is a quick test that most entitlements fail.
func mayBeOver(headroom *root.Headroom) bool {
	for i, held := range headroom.Held {
		quota := &headroom.Promise[i]
		if quota.Machines != nil || quota.RRU != nil {
			if !quota.Admits(held, structs.Amount{}) {
				return true
			}
		} else if held.Machines > 0 && (quota.GPU != nil || quota.Short(structs.Amount{}, held) != "") {
			return true
		}
	}
	return headroom.Stray > 0
}

// surplus returns the owned machines that are beyond the promise. Whether a machine was within a quota of cpu,
// memory or gpu depends on which came before it, so all stay if there is any order in which they could have come.
func (c *comparison) surplus(headroom *root.Headroom) (tickets []root.Ticket) {
	owned := c.heaviestFirst(false)
	unexplained := slices.Clone(owned)

	for before := -1; before != len(unexplained); {
		before = len(unexplained)
		unexplained = slices.DeleteFunc(unexplained, func(machine *broker.Machine) bool {
			if headroom.Count(machine.Facts, -1); headroom.Admits(machine.Facts) {
				return true // It could have come last.
			}
			headroom.Count(machine.Facts, +1)
			return false
		})
	}

	// Of the rest, the heaviest stay. What is still counted is on its way, and comes after those that are here.
	clear(headroom.Held)
	for _, machine := range unexplained {
		if headroom.Admits(machine.Facts) {
			headroom.Count(machine.Facts, +1)
		} else if len(tickets) < maxMachines {
			tickets = append(tickets, root.TicketOf(machine))
		}
	}
	return tickets
}

// heaviestFirst returns the machines that count as the entitlement's loans, or as its own.
func (c *comparison) heaviestFirst(loans bool) []*broker.Machine {
	var machines []*broker.Machine
	load := map[string]allocator.Weight{}
	for held := range c.held.Machines() {
		record := c.pool.Machines.At(held.ID, held.Epoch)
		if record != nil && record.Loan == loans && record.Recall == nil && record.Counts() {
			machines, load[held.ID] = append(machines, record), allocator.WeightOf(c.held, held)
		}
	}

	slices.SortStableFunc(machines, func(a, b *broker.Machine) int { return load[b.ID].Compare(load[a.ID]) })
	return machines
}
