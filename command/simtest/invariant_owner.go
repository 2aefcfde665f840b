package simtest

import (
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
)

var (
	markSwap        = newMark("a machine is recalled from an owner who can have another")
	markTraded      = newMark("two owners swap machines")
	markWithdrawn   = newMark("a recall is withdrawn")
	markOwnerFenced = newMark("a task is placed on a machine that still runs an earlier owner's")
	markRemoved     = newMark("an entitlement is deleted")
	markRecreated   = newMark("an entitlement is made again before the shard has forgotten the old one")
)

// watchOwners checks that a machine has one owner: in root, in the shard, and by the processes that it runs.
func watchOwners(v invariant) {
	v.on.committed.add(func(committed *entry) {
		if before, ofRoot := committed.before.(*root.State); ofRoot {
			v.checkGrants(before, v.ledger.pool)
			v.checkRemovals(before, v.ledger.pool)
		}
		for e := range v.ledger.state.Owners() {
			v.checkCopies(e)
		}
	})

	v.on.started.add(func(started *run) {
		for other := range started.machine.processes() {
			if mine, theirs := v.ledger.of(started).owner, v.ledger.of(other).owner; mine != theirs {
				v.fail("%s starts %v for %s, while it runs %v for %s", started.machine.name, started.Key, mine, other.Key, theirs)
			}
		}
	})

	v.on.changed.add(func(c *change) {
		for _, held := range c.begun {
			for r := range v.machine(held.record.Placement.Machine).processes() {
				v.markIf(v.ledger.of(r).owner != c.after.Owner.Name, markOwnerFenced)
			}
		}
	})
}

// checkCopies checks that what an entitlement holds in the shard is its own in root, by the same grant. So no other holds it.
func (v invariant) checkCopies(e *shard.Entitlement) {
	for machine := range e.Machines() {
		if record := v.ledger.pool.Machines.Get(machine.ID); record == nil {
			v.fail("%s holds %s, which root has removed", e.Name, machine.Name)
		} else if record.Owner != e.Name || record.Epoch != machine.Epoch {
			v.fail("%s holds %s at epoch %d, and root says that it is with %q at epoch %d",
				e.Name, machine.Name, machine.Epoch, record.Owner, record.Epoch)
		}
	}
}

func (v invariant) checkGrants(before, after *root.State) {
	for now := range after.Machines.All() {
		switch old := before.Machines.Get(now.ID); {
		case now.Owner != "" && after.Entitlement(now.Owner) == nil:
			v.fail("%s belongs to %s, which does not exist", now.Name, now.Owner)
		case old == nil:
		case old.Owner != now.Owner && now.Epoch <= old.Epoch:
			v.fail("%s goes from %q to %q, and its epoch does not rise", now.Name, old.Owner, now.Owner)
		case old.Owner != "" && old.Epoch != now.Epoch:
			if e := v.ledger.state.Entitlement(old.Owner); e == nil || e.Released(old.ID) == nil || e.Released(old.ID).Epoch != old.Epoch {
				v.fail("root takes %s from %s, which has not released it", now.Name, old.Owner)
			}
		default:
			v.markIf(old.Recall == nil && now.Recall != nil && !now.Loan, markSwap)
			v.markIf(old.Recall == nil && now.InSwap(), markTraded)
			v.markIf(old.Recall != nil && now.Recall == nil, markWithdrawn)
		}
	}
}

// checkRemovals checks that an entitlement goes only once a user has deleted it, and with no job.
func (v invariant) checkRemovals(before, after *root.State) {
	for old := range before.Entitlements() {
		if after.Entitlement(old.Name) != nil {
			continue
		}
		if e := v.ledger.state.Entitlement(old.Name); e == nil || e.ID != old.ID || e.ClosedRevision != old.Revision || e.JobCount() > 0 {
			v.fail("root removes %s, which is in use or was not deleted", old.Name)
		}
		v.mark(markRemoved)
	}

	for now := range after.Entitlements() {
		v.markIf(before.Entitlement(now.Name) == nil && v.ledger.state.Entitlement(now.Name) != nil, markRecreated)
	}
}
