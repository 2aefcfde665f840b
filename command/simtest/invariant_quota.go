package simtest

import (
	"fmt"
	"slices"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
)

var (
	markBorrowed    = newMark("a task is placed beyond its quota, because its job borrows")
	markRegularized = newMark("a task that was borrowed comes within its quota")
	markLent        = newMark("a machine becomes a loan, because it is beyond its promise")
	markOwned       = newMark("a loan comes within its holder's promise")
)

// watchQuotas checks that no grant, recall or placement passes a quota. A quota that shrinks, or a machine that
// returns, may leave an entitlement beyond one for a while: that is put right by the time that the cluster is at rest.
func watchQuotas(v invariant) {
	v.on.committed.add(func(committed *entry) {
		settle, _ := committed.command.(*root.SettleMachines) // One that is reshaped in place returns to service.
		if before, ofRoot := committed.before.(*root.State); ofRoot && (settle == nil || len(settle.Reshape) == 0) {
			v.checkHoldings(before, v.ledger.pool)
		}
	})

	v.on.changed.add(func(c *change) {
		for held := range holders(c.after) {
			if old := held.in(c.before); old == nil || old.Placement.Borrowed != held.record.Placement.Borrowed {
				v.markIf(old == nil && held.record.Placement.Borrowed, markBorrowed)
				v.markIf(old != nil && old.Placement.Borrowed, markRegularized)
				if breach := breachBy(held); breach != "" {
					v.fail("%s on %s %s", held.stay, held.machine().Name, breach)
				}
			}
		}
	})
}

func (v invariant) checkHoldings(before, after *root.State) {
	gained := map[string][]*broker.Machine{}
	for now := range after.Machines.All() {
		old := before.Machines.Get(now.ID)
		if old == nil || old == now {
			continue
		}

		granted := now.Owner != "" && now.Epoch != old.Epoch
		if granted && !isPinned(&after.Entitlement(now.Owner).Spec, now.Facts) {
			v.fail("%s is granted to %s, outside its datacenters", now.Name, now.Owner)
		}

		v.markIf(now.Epoch == old.Epoch && now.Loan && !old.Loan, markLent)
		owned := now.Epoch == old.Epoch && old.Loan && !now.Loan
		v.markIf(owned, markOwned)
		if name := countsFor(now); name != "" && (granted || owned || old.Recall == nil && now.Recall != nil) {
			gained[name] = append(gained[name], now)
		}
	}

	for _, name := range entitlementNames {
		if len(gained[name]) == 0 {
			continue
		}
		if excess := promiseTo(after, name).excess(gained[name]); excess != nil {
			v.fail("%s gets %s beyond its promise, and not as a loan", name, excess.Name)
		}
	}
}

// breachBy says why a task that is placed may not be where it is, or is empty.
func breachBy(held holder) string {
	switch {
	case !held.borrows():
		return spendingIn(held.member, nil).breach(held.member, held.machine(), reservedBy(held.spec()), true)
	case !mayBorrow(held.member, held.job, held.machine()):
		return "is beyond its quotas, and may not borrow there"
	}
	return ""
}

// quotaComplaint checks an owner of a cluster that is at rest.
func (w *world) quotaComplaint(e *shard.Entitlement) string {
	promised := promiseTo(w.ledger.pool, e.Name)
	if excess := promised.excess(promised.owned); excess != nil {
		return "owns " + excess.Name + " beyond its promise"
	}

	loans := slices.DeleteFunc(slices.Collect(e.Machines()), func(machine *shard.Machine) bool {
		return !machine.Loan || isDown(machine) || drains(machine.Unavailable)
	})
	for _, loan := range loans {
		if promised.covers(w.ledger.pool.Machines.Get(loan.ID)) {
			return "has " + loan.Name + " on loan, which its promise covers"
		}
	}

	for held := range tenants(e) {
		if breach := breachBy(held); breach != "" && !isDown(held.machine()) {
			return fmt.Sprintf("has %s, which %s: %+v", held.stay, breach, *held.record)
		}
	}
	return ""
}
