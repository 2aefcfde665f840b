package handoff

import (
	"cmp"
	"slices"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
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

	for _, machine := range c.busiestFirst(true) {
		if len(settle.Own) < maxMachines && headroom.Admits(&machine.Facts) {
			headroom.Count(&machine.Facts, +1)
			settle.Own = append(settle.Own, root.TicketOf(machine))
		}
	}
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
	owned := c.busiestFirst(false)
	unexplained := slices.Clone(owned)

	for before := -1; before != len(unexplained); {
		before = len(unexplained)
		unexplained = slices.DeleteFunc(unexplained, func(machine *broker.Machine) bool {
			if headroom.Count(&machine.Facts, -1); headroom.Admits(&machine.Facts) {
				return true // It could have come last.
			}
			headroom.Count(&machine.Facts, +1)
			return false
		})
	}

	// Of the rest, the busiest stay. What is still counted is on its way, and comes after those that are here.
	clear(headroom.Held)
	for _, machine := range unexplained {
		if headroom.Admits(&machine.Facts) {
			headroom.Count(&machine.Facts, +1)
		} else if len(tickets) < maxMachines {
			tickets = append(tickets, root.TicketOf(machine))
		}
	}
	return tickets
}

// busiestFirst returns the machines that count as the entitlement's loans, or as its own.
func (c *comparison) busiestFirst(loans bool) []*broker.Machine {
	var machines []*broker.Machine
	load := map[string]int{}
	for held := range c.held.Machines() {
		record := c.pool.Machines.At(held.ID, held.Epoch)
		if record != nil && record.Loan == loans && record.Recall == nil && !record.Down() {
			machines, load[held.ID] = append(machines, record), len(held.Tasks)
		}
	}

	slices.SortStableFunc(machines, func(a, b *broker.Machine) int { return cmp.Compare(load[b.ID], load[a.ID]) })
	return machines
}
