package simtest

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
)

// planMigrations has an operator move entitlements between the shards, often several at once or straight back, and call some off.
func (w *world) planMigrations(storm time.Duration) {
	for range w.number(2, 8) {
		w.after(w.between(2*time.Second, storm), w.migrate)
	}

	w.watchMigrationSteps()
	w.planMigrationAmbushes()
	w.on.migrated.add(func(taken migrationMove) {
		switch {
		case taken.step == stepDecide && w.chance(20):
			w.after(0, func() { w.askToMigrate(taken.owner, taken.source) })
		case taken.step == stepFreeze && w.chance(20), taken.step == stepCopy && w.chance(5):
			w.after(w.upTo(4*w.network.latency), func() { w.askToMigrate(taken.owner, taken.source) })
		case taken.step == stepBegin && w.chance(60):
			w.after(w.upTo(6*w.network.latency), func() { w.users.changeIn(taken.owner) })
		}
	})
}

func (w *world) migrate() {
	// Mostly it is one that has a job.
	name := oneOf(w, w.users.jobs...).Entitlement
	if w.chance(20) {
		name = oneOf(w, entitlementNames...)
	}
	if parents[name] != "" {
		name = parents[name]
	}

	if record := w.ledger.pool.Entitlement(name); record != nil {
		others := slices.DeleteFunc(slices.Clone(w.shards), func(g *group) bool { return g.name == record.Shard })
		w.askToMigrate(name, oneOf(w, others...))
		w.faultSoon()
	}
}

func (w *world) askToMigrate(owner string, to *group) {
	if s := oneOf(w, w.servers...); s.life.awake() && !w.trouble.healed {
		command := &root.BeginMigration{Entitlement: owner, To: to.name}
		s.root.proposeWithin(s.life, writeTimeout, newProposal(fsm.Origin{}, command), func([]byte) {})
	}
}

// changeIn changes a job of an owner or its children, if there is one.
func (u *users) changeIn(owner string) {
	for _, id := range u.jobs {
		if (id.Entitlement == owner || parents[id.Entitlement] == owner) && !u.w.trouble.healed {
			u.change(id)
			return
		}
	}
}
