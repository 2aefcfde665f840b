package simtest

import (
	"cmp"
	"time"
)

// migrationAmbush is the crash of one party to a migration, at one of its steps.
type migrationAmbush struct {
	step  migrationStep
	party string
}

const (
	sourceLeader = "the source's leader"
	targetLeader = "the target's leader"
)

var migrationAmbushMarks = func() map[migrationAmbush]Mark {
	marks := map[migrationAmbush]Mark{}
	for _, step := range migrationSteps {
		for _, party := range []string{rootLeader, sourceLeader, targetLeader} {
			marks[migrationAmbush{step, party}] = newMark(party + " crashes as " + string(step))
		}
	}
	return marks
}()

// planMigrationAmbushes crashes a party as a step is committed: before anyone has heard of it, or while the next is on its way.
func (w *world) planMigrationAmbushes() {
	common := oneOf(w, 0, 10, 20, 30)
	eagerness := map[migrationStep]int{stepTopUp: 40, stepCallOff: 40, stepThawBack: 60, stepDiscard: 50}

	w.on.migrated.add(func(taken migrationMove) {
		if w.trouble.healed || !w.chance(cmp.Or(eagerness[taken.step], common)) {
			return
		}

		party := oneOf(w, rootLeader, sourceLeader, targetLeader)
		victim := map[string]*group{rootLeader: w.root, sourceLeader: taken.source, targetLeader: taken.target}[party]
		wait, outage := oneOf(w, 0, 0, 0, w.upTo(6*w.network.latency)), oneOf(w, w.upTo(3*time.Second), w.upTo(3*time.Second), w.outage())
		w.after(wait, func() {
			w.markIf(!w.trouble.healed && w.takeDownLeader(victim, outage) && wait == 0, migrationAmbushMarks[migrationAmbush{taken.step, party}])
		})
	})
}
