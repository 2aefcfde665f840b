package simtest

import (
	"strings"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markAllowed      = newMark("root allows a machine more watts")
	markWattsRefused = newMark("root refuses watts that a plan counted on")
	markYielded      = newMark("a shard gives watts back")
	markSharedDomain = newMark("two shards hold watts of one power domain")
	markRelocated    = newMark("a task starts where it was wished")
)

// watchPower checks the two links that keep a limit across shards: root allows more only within every limit,
// and no shard places beyond what root allows, or has more than that after root has lowered it.
func watchPower(v invariant) {
	v.on.committed.add(func(committed *entry) {
		before, ofRoot := committed.before.(*root.State)
		if !ofRoot || !v.power {
			return
		}

		claim, claimed := committed.command.(*root.ClaimMachines)
		for now := range v.ledger.pool.Machines.All() {
			old := before.Machines.Get(now.ID)
			switch {
			case now.Power == nil || old == nil || old.Power == nil:
			case claimed && now.Power.Allowance > 0 && (now.Power.Allowance > old.Power.Allowance || now.Epoch != old.Epoch):
				v.checkLimits(now)
			case now.Epoch == old.Epoch && now.Power.Allowance < old.Power.Allowance:
				v.mark(markYielded)
				v.checkAllowance(now)
			}
		}
		v.markIf(claimed && refusesWatts(claim, v.ledger.pool), markWattsRefused)
	})

	v.on.changed.add(func(c *change) {
		for _, held := range c.begun {
			if record := v.ledger.pool.Machines.Get(held.machine().ID); held.machine().Power != nil && record.Power != nil {
				v.checkAllowance(record)
			}
			if last := held.record.Last; last != nil && last.Relocation != nil {
				v.markIf(last.Relocation.To == held.machine().ID, markRelocated)
			}
		}
	})
}

func refusesWatts(command *root.ClaimMachines, pool *root.State) bool {
	for _, claim := range command.Claims {
		for _, wanted := range claim.Allow {
			if record := pool.Machines.Get(wanted.Machine); record != nil && record.Power != nil && record.Power.Allowance < wanted.Watts {
				return true
			}
		}
	}
	return false
}

func liesIn(record *broker.Machine, path string) bool {
	place := record.Facts.Topology
	return strings.HasPrefix(place.Region+"/"+place.Datacenter+"/", path+"/")
}

func (v invariant) checkLimits(raised *broker.Machine) {
	v.mark(markAllowed)
	for domain := range v.ledger.pool.Machines.Grid.Limits.Values() {
		if !liesIn(raised, domain.Path) {
			continue
		}

		var sum structs.Watts
		groups := map[string]bool{}
		for record := range v.ledger.pool.Machines.All() {
			if !liesIn(record, domain.Path) {
				continue
			}
			if sum += record.Facts.Power.Idle + record.Power.Allowance; record.Power.Allowance > 0 {
				groups[v.ledger.pool.GroupOf(record)] = true
			}
		}
		if v.markIf(len(groups) > 1, markSharedDomain); float64(sum) > float64(domain.Limit)*max(1, domain.Overcommit) {
			v.fail("%s is allowed more, and %+v then has %s", raised.Name, *domain, sum)
		}
	}
}

// checkAllowance counts only the watts that tasks state, since an estimate changes with its machine.
// A limit that is new to a machine may find it with more, until its shard has said so.
func (v invariant) checkAllowance(record *broker.Machine) {
	e, machine := v.ledger.state.Machine(record.ID)
	if machine == nil || record.Power.Provisional {
		return
	}
	if stated := statedOn(e, machine); stated > record.Power.Allowance {
		v.fail("the tasks of %s state %s, and root allows %s", record.Name, stated, record.Power.Allowance)
	}
}

func statedOn(e *shard.Entitlement, machine *shard.Machine) (sum structs.Watts) {
	for held := range tenants(e) {
		if held.record.Placement.Machine == machine.ID {
			sum += held.spec().Resources.Power
		}
	}
	return sum
}
