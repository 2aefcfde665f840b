package handoff

import (
	"maps"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
)

const (
	// maxAdoptBytes is about the most that one Adopt takes in the log.
	maxAdoptBytes = 256 << 10
	// maxMachines bounds the other machines of one step.
	maxMachines = 2000
)

// comparison holds root's record of one entitlement against the shard's.
type comparison struct {
	pool   *root.State
	record *root.Entitlement
	// held is nil if the shard lacks it.
	held     *shard.Entitlement
	suspects map[string]bool
}

func (c *comparison) next(state *shard.State) Step {
	if parent := c.record.Spec.Parent; c.held == nil && parent != "" && state.Entitlement(parent) == nil {
		return c.adoptTerms(c.pool.Entitlement(parent))
	}

	// Under a quota, a loan is closed to most tasks. So the shard must never have a quota with loans that are
	// about to cease being loans, nor loans with a quota that is about to go: it would stop tasks for nothing.
	stale := c.held == nil || c.held.Revision < c.record.Revision
	if stale && (c.held == nil || len(c.record.Spec.Quotas) == 0) {
		return c.adoptTerms(c.record)
	}

	if !c.held.IsChild() {
		adopt, settle := c.compareMachines()
		if len(adopt.Grants)+len(adopt.Forget) > 0 {
			return Step{Shard: adopt}
		}
		if settle.Steps() == 0 {
			c.reclassify(settle)
		}
		if settle.Steps() > 0 {
			return Step{Root: settle}
		}
	}

	switch {
	case stale:
		return c.adoptTerms(c.record)
	case c.held.Closed() && !c.pool.Machines.Involve(c.record.Name):
		return Step{Root: &root.RemoveEntitlement{Name: c.record.Name, Revision: c.held.ClosedRevision}}
	}
	return Step{}
}

func (c *comparison) adoptTerms(record *root.Entitlement) Step {
	return Step{Shard: &shard.Adopt{AsOf: c.pool.Sequence, Entitlement: record.Name, Terms: TermsOf(record)}}
}

// TermsOf returns the copy of an entitlement's record that its shard keeps.
func TermsOf(record *root.Entitlement) *shard.Terms {
	return &shard.Terms{
		Name: record.Name, ID: record.ID, Epoch: record.Epoch, Revision: record.Revision, Spec: record.Spec, Children: record.Children,
	}
}

// compareMachines returns what each side must be told of the suspects, and clears those in which the two agree.
func (c *comparison) compareMachines() (*shard.Adopt, *root.SettleMachines) {
	adopt, bytes := &shard.Adopt{AsOf: c.pool.Sequence, Entitlement: c.record.Name}, 0
	settle := &root.SettleMachines{Entitlement: c.record.Name}

	for _, id := range slices.Sorted(maps.Keys(c.suspects)) {
		if bytes >= maxAdoptBytes || len(adopt.Forget)+settle.Steps() >= maxMachines {
			break
		}

		record, held, released := c.pool.Machines.Get(id), c.held.Machine(id), c.held.Released(id)
		switch {
		case released != nil && (record == nil || released.Epoch < record.Epoch):
			adopt.Forget = append(adopt.Forget, id)
		case record == nil:
			delete(c.suspects, id)
		case released != nil:
			ticket := root.Ticket{Machine: id, Epoch: released.Epoch}
			settle.Release = append(settle.Release, root.Release{Ticket: ticket, Down: released.Down, Restarting: released.Restarting})

		case record.Owner != c.record.Name:
			delete(c.suspects, id)
		case held == nil || GrantOf(record).NewerThan(held.Grant):
			adopt.Grants = append(adopt.Grants, GrantOf(record))
			bytes += len(fsm.Marshal(adopt.Grants[len(adopt.Grants)-1]))
		case held.Lost() && !record.Down():
			settle.Lost = append(settle.Lost, root.TicketOf(record))
		case !held.Lost() && record.Down():
			settle.Found = append(settle.Found, root.TicketOf(record))
		case held.Anchors() && !record.Anchored:
			settle.Anchor = append(settle.Anchor, root.TicketOf(record))
		case !held.Anchors() && record.Anchored:
			settle.Unanchor = append(settle.Unanchor, root.TicketOf(record))
		case held.Vacating() && len(held.Tasks) == 0 && record.Rolling():
			settle.Reshape = append(settle.Reshape, root.TicketOf(record))
		case owes(held):
			watts, _ := held.Owed()
			settle.Reserved = append(settle.Reserved, root.Allowance{Machine: id, Watts: watts, Serial: held.Power.Serial})
		case !c.exchange(settle, record, held):
			delete(c.suspects, id)
		}
	}
	return adopt, settle
}

func owes(held *shard.Machine) bool {
	_, owed := held.Owed()
	return owed
}

// GrantOf returns the copy of a machine's record that its shard keeps.
func GrantOf(machine *broker.Machine) shard.Grant {
	grant := shard.Grant{
		ID:       machine.ID,
		Epoch:    machine.Epoch,
		Revision: machine.Revision + machine.Amendments,
		Name:     machine.Name,
		Address:  machine.Address,
		Facts:    machine.Facts,
		Loan:     machine.Loan,
		Share:    machine.Share,
		Power:    machine.Power,

		Unavailable: machine.Unavailable,
		Outages:     machine.Outages,

		Shape:        machine.Host().Shape,
		SwitchSerial: machine.Host().Serial,
	}
	if machine.Recall != nil {
		grant.RecalledFor, grant.Grace = machine.Recall.For, machine.Recall.Grace
	}
	return grant
}
