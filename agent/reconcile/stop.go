package reconcile

import (
	"fmt"
	"time"

	"github.com/twine/twine/structs"
)

// stopRetry is the wait before a stop that has had no effect is repeated.
const stopRetry = 2 * time.Second

// stopIfDue stops the current run when the servers, its time limit or a check call for that.
func (r *Reconciler) stopIfDue(p *placement, now time.Time) {
	if !p.Ended && p.current != nil && p.assignment.Evict {
		r.evict(p.current, now)
		return
	}
	if p.Ended || p.current == nil || p.current.Stopping || p.suspended() && !p.assignment.Stop {
		return
	}

	stop := Stop{Key: p.Key}
	limit, unhealthy := p.spec.TimeLimit.Std(), r.failedTooLong(p, now)
	switch {
	case p.assignment.Stop && !r.noticed(p, now):
		return
	case p.assignment.Stop:
		stop.Cause = structs.ExitStopped
	case limit > 0 && !p.current.StartedAt.IsZero() && r.due(p.current.StartedAt.Add(limit+p.Pause.Total), now):
		stop.Cause, stop.Message = structs.ExitTimeLimit, fmt.Sprintf("ran past its time limit of %s", limit)
	case unhealthy != "":
		stop.Cause, stop.Message = structs.ExitCheckFailed, unhealthy
	default:
		// A stop that never arrived is not owed to a run that has recovered since.
		p.current.stopSentAt = time.Time{}
		return
	}

	if !p.current.stopping() {
		p.outbox.keepQuiet(now)
	}
	r.stop(p.current, stop, now)
}

func (r *Reconciler) stop(target *run, stop Stop, now time.Time) {
	// A stop could overtake a start that has had no answer.
	if target.seen && !target.Stopping && r.sendDue(&target.stopSentAt, stopRetry, now) {
		r.effects.Stop = append(r.effects.Stop, stop)
	}
}

// evict kills a run, also one that is stopping already, and repeats that until it has ended.
func (r *Reconciler) evict(target *run, now time.Time) {
	if !target.seen || !r.sendDue(&target.evictedAt, stopRetry, now) {
		return
	}

	target.stopSentAt = now
	const message = "was evicted, since its room is no longer on offer"
	r.effects.Stop = append(r.effects.Stop, Stop{Key: target.Key, Cause: structs.ExitEvicted, Message: message})
}

// clearAway stops the strays, and forgets the runs that nobody needs. A
// placement's newest run is kept, so that it can stand in for a lost record.
func (r *Reconciler) clearAway(now time.Time) {
	var kept []*run
	for i, known := range r.runs {
		p := known.owner
		switch {
		case known.unjudged:

		case known.stray() && known.Holding.Opportunistic():
			r.evict(known, now)

		case known.stray():
			r.stop(known, Stop{Key: known.Key, Cause: structs.ExitStopped}, now)

		case (p == nil || r.wouldRevive(p)) && !r.hasLiveRun(known.Key):
			if i == 0 || r.runs[i-1].Key.comparePlacement(known.Key) != 0 {
				r.effects.Remove = append(r.effects.Remove, known.Key)
			}
			continue

		case p != nil && p.current != nil && p.current != known && p.current.seen:
			r.effects.Forget = append(r.effects.Forget, known.Key)
			continue
		}
		kept = append(kept, known)
	}
	r.runs = kept
}

// wouldRevive reports whether the next agent would restart a placement that is over: its
// stop could not be stored, and its last run looks like any other failure.
func (r *Reconciler) wouldRevive(p *placement) bool {
	return r.disk.problem != "" && p.over() && !p.assignment.Batch &&
		p.Exit.Cause != structs.ExitStopped && p.Exit.Cause != structs.ExitEvicted
}
