package simtest

import "time"

// leastSilence is how long a leader must have listened in vain before a machine is down.
const leastSilence = 10 * time.Second

var (
	markHeld     = newMark("a mass loss holds back replacements")
	markReleased = newMark("a hold ends by itself")
	markReturned = newMark("a machine returns before its tasks are replaced")
)

// watchVerdicts checks that a machine is declared down only after silence, and up only on its own word.
func watchVerdicts(v invariant) {
	v.on.judged.add(func(j judging) {
		for _, verdict := range j.verdicts {
			heard, wasHeard := j.judge.heard[verdict.Machine]
			_, machine := v.ledger.state.Machine(verdict.Machine)

			switch silence := v.now - max(heard, j.judge.began); {
			case !verdict.Down:
				if !wasHeard {
					v.fail("%s is declared up, and this leader has never heard it", verdict.Machine)
				}
				v.markIf(machine != nil && len(machine.Tasks) > 0, markReturned)
			case machine != nil && isDown(machine):
				v.markIf(machine.Held, markReleased)
			case silence < leastSilence:
				v.fail("%s is declared down after a silence of %s", verdict.Machine, silence)
			default:
				v.markIf(verdict.Held, markHeld)
			}
		}
	})
}
