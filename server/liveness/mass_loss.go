package liveness

import (
	"time"

	"github.com/twine/twine/fsm"
)

const (
	// minMassLoss is the fewest machines whose loss can count as massive.
	minMassLoss = 5
	// atOnce is how close together machines must vanish to count as one loss.
	atOnce = time.Minute
	// stragglers is how long the held machines get to follow those that have returned.
	stragglers = 30 * time.Second
)

// lossCount tells the loss of some machines from the loss of the network to them.
type lossCount struct {
	expected, vanished int
	// excused are the machines in a maintenance window, whose silence says nothing of the network.
	excused map[string]bool
}

func (l *lossCount) count(machine *Standing, silence time.Duration, now time.Time) {
	if !machine.Held && machine.Outages.Excuse(now) {
		l.excused[machine.ID] = true
		return
	}

	down := !machine.DownSince.IsZero()
	if down && !machine.Held && now.Sub(machine.DownSince) > atOnce {
		return // It has been gone so long that nobody expects it.
	}

	l.expected++
	if down || silence > missing {
		l.vanished++
	}
}

func (l *lossCount) massive() bool { return l.vanished >= minMassLoss && 3*l.vanished > l.expected }

// applyHold holds the machines that go down in a massive loss, and lets go of those
// that are still held some time after it has ended. It is given a verdict for each
// held machine, and drops those that are no news.
func (t *Tracker) applyHold(verdicts []fsm.Verdict, losses *lossCount, now time.Time) []fsm.Verdict {
	massive := losses.massive()
	if massive {
		t.massLoss = now
	}

	var news []fsm.Verdict
	for _, verdict := range verdicts {
		if verdict.Held && now.Sub(t.massLoss) < stragglers {
			continue
		}
		verdict.Held = verdict.Down && massive && !losses.excused[verdict.Machine]
		news = append(news, verdict)
	}
	return news[:min(len(news), MaxVerdicts)]
}
