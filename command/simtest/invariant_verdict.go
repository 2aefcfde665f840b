package simtest

import (
	"time"

	"github.com/twine/twine/fsm/shard"
)

// What a leader must have waited through before a machine is down.
const (
	leastSilence      = 10 * time.Second
	leastAfterGoodbye = 5 * time.Minute
)

var (
	markHeld     = newMark("a mass loss holds back replacements")
	markReleased = newMark("a hold ends by itself")
	markReturned = newMark("a machine returns before its tasks are replaced")
	markExcused  = newMark("a machine that said goodbye is declared down in the end")
)

// watchVerdicts checks that a machine is declared down only after silence, that it is
// declared up only on its own word, and that a mass loss is held.
func watchVerdicts(v invariant) {
	v.on.judged.add(func(j judging) {
		// Root's judge has no machine of the shard's, and holds none.
		held, unheld, fleet := &shard.State{}, 0, 0
		if j.judge.log.group != v.root {
			held = j.judge.log.shardStore.State()
		}
		for owner := range held.Owners() {
			for machine := range owner.Machines() {
				if !isExcused(machine, j.judge.life.clock()) {
					fleet++
				}
			}
		}

		for _, verdict := range j.verdicts {
			_, machine := held.Machine(verdict.Machine)
			_, wasHeard := j.judge.heard[verdict.Machine]

			switch {
			case !verdict.Down && !wasHeard:
				v.fail("%s is declared up, and this leader has never heard it", verdict.Machine)
			case !verdict.Down:
				v.markIf(machine != nil && isDown(machine) && len(machine.Tasks) > 0, markReturned)
			case machine != nil && isDown(machine):
				v.markIf(machine.Held, markReleased)
			default:
				v.checkSilence(j.judge, verdict.Machine)
				v.checkLoggedGoodbye(j.judge, machine)
				v.markIf(machine != nil && verdict.Held, markHeld)
				switch excused := machine != nil && isExcused(machine, j.judge.life.clock()); {
				case excused && verdict.Held:
					v.fail("%s is held, and is down for maintenance", machine.Name)
				case machine != nil && !excused && !verdict.Held:
					unheld++
				}
			}
		}

		if isMassive(unheld, fleet) {
			v.fail("%d of %d machines are declared down at once, and not held", unheld, fleet)
		}
	})
}

func isMassive(lost, fleet int) bool { return lost >= 5 && 3*lost > fleet }

func (v invariant) checkSilence(j *judge, machine string) {
	if silence := v.now - max(j.heard[machine], j.began); silence < leastSilence {
		v.fail("%s is declared down after a silence of %s", machine, silence)
	}

	// A tracker takes no news of a machine that it has not been shown, so only one that it had heard counts.
	if heard, left := j.heard[machine], j.left[machine]; heard != 0 && left > heard {
		v.mark(markExcused)
		if v.now-left < leastAfterGoodbye {
			v.fail("%s is declared down %s after its goodbye", machine, v.now-left)
		}
	}
}

// checkLoggedGoodbye checks that a leader waits for a machine that said goodbye to an earlier one.
func (v invariant) checkLoggedGoodbye(j *judge, machine *shard.Machine) {
	if machine == nil || !machine.Restarting || j.life != j.log.group.leader.leading || j.heard[machine.ID] != 0 {
		return
	}
	if waited := v.now - j.began; waited < leastAfterGoodbye {
		v.fail("%s has said goodbye, and a leader declares it down %s after its election", machine.Name, waited)
	}
}
