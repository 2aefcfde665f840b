package simtest

import (
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
)

// migrationStep is one of the stored steps that move an entitlement, or leave it where it was.
type migrationStep string

const (
	stepBegin    migrationStep = "root begins a migration"
	stepCopy     migrationStep = "the target stores the first copy"
	stepFreeze   migrationStep = "the source freezes an entitlement"
	stepTopUp    migrationStep = "the target stores what has changed since"
	stepSeal     migrationStep = "the target seals its copy"
	stepDecide   migrationStep = "root names the new shard"
	stepArrive   migrationStep = "the target thaws an entitlement"
	stepLeave    migrationStep = "the source drops an entitlement"
	stepCallOff  migrationStep = "root calls a migration off"
	stepThawBack migrationStep = "the source thaws an entitlement that stays"
	stepDiscard  migrationStep = "the target discards its copy"
)

var migrationSteps = []migrationStep{
	stepBegin, stepCopy, stepFreeze, stepTopUp, stepSeal, stepDecide, stepArrive, stepLeave, stepCallOff, stepThawBack, stepDiscard,
}

// migrationMove is a step that has just been committed.
type migrationMove struct {
	step           migrationStep
	owner          string
	source, target *group
}

// watchMigrationSteps tells the steps from the states around each entry.
func (w *world) watchMigrationSteps() {
	begun := map[uint64]migrationMove{}
	fire := func(id uint64, step migrationStep) {
		if taken := begun[id]; step != "" {
			taken.step = step
			w.on.migrated.fire(taken)
		}
	}

	w.on.committed.add(func(committed *entry) {
		for _, name := range entitlementNames {
			switch before := committed.before.(type) {
			case *root.State:
				old, now := before.Entitlement(name), w.ledger.pool.Entitlement(name)
				if now != nil && now.Migration != nil {
					begun[now.Migration.ID] = migrationMove{owner: name, source: w.shardNamed(now.Shard), target: w.shardNamed(now.Migration.To)}
				}
				fire(rootMigrationStep(old, now))
			case *shard.State:
				if transit := eitherTransit(name, w.ledger.shards[committed.group], before); transit != nil {
					fire(transit.Migration, w.shardMigrationStep(begun[transit.Migration], committed.group, before))
				}
			}
		}
	})
}

func rootMigrationStep(old, now *root.Entitlement) (id uint64, step migrationStep) {
	switch {
	case old == nil || now == nil || (old.Migration == nil) == (now.Migration == nil):
		return 0, ""
	case old.Migration == nil:
		return now.Migration.ID, stepBegin
	case old.Shard == now.Shard:
		return old.Migration.ID, stepCallOff
	}
	return old.Migration.ID, stepDecide
}

func eitherTransit(owner string, now, before *shard.State) *shard.Transit {
	if transit := now.Transit(owner); transit != nil {
		return transit
	}
	return before.Transit(owner)
}

func (w *world) shardMigrationStep(of migrationMove, at *group, before *shard.State) migrationStep {
	state := w.ledger.shards[at]
	now, thawed := state.Transit(of.owner), state.Entitlement(of.owner) != nil
	bySide := func(source, target migrationStep) migrationStep {
		if at == of.source {
			return source
		}
		return target
	}

	switch {
	case now == before.Transit(of.owner):
		return ""
	case now == nil && thawed:
		return bySide(stepThawBack, stepArrive)
	case now == nil:
		return bySide(stepLeave, stepDiscard)
	case now.Frozen != nil:
		return bySide(stepFreeze, stepSeal)
	case w.ledger.shards[of.source].Entitlement(of.owner) == nil:
		return stepTopUp
	}
	return stepCopy
}
