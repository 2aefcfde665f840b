package reconcile

import (
	"fmt"
	"time"

	"github.com/twine/twine/structs"
)

const (
	// lastingRun is how long a run must last to wipe out the failures before it.
	// One that only lingers until its check ends it does not count.
	lastingRun = time.Minute
	// minDelay keeps a task that cannot start from spinning the agent.
	minDelay = 10 * time.Millisecond
	// stopRetry is the wait before a stop that has had no effect is repeated.
	stopRetry = 2 * time.Second
)

// observe records what has become of a placement's current attempt.
func (r *Reconciler) observe(p *placement, now time.Time) {
	switch {
	case p.Ended:

	case p.current != nil && !p.current.live():
		r.end(p, p.current.Exit, now)

	case p.current != nil:
		verdict, _ := p.judge()
		if p.Failures > 0 && p.running() && verdict == passing && r.due(p.current.StartedAt.Add(lastingRun), now) {
			p.Failures, r.disk.dirty = 0, true
		}

	case p.Launched && !p.starting:
		message := "was lost: the supervisor has no record of it"
		if p.BootID != "" && p.BootID != r.config.BootID {
			message = "was lost when the machine restarted"
		}
		r.end(p, &structs.Exit{Cause: structs.ExitLost, Message: message, Time: now}, now)

	case p.assignment.Stop:
		r.end(p, &structs.Exit{Cause: structs.ExitStopped, Message: "was stopped before it started", Time: now}, now)
	}
}

// end closes the current attempt, and plans the next one.
func (r *Reconciler) end(p *placement, exit *structs.Exit, now time.Time) {
	p.Ended, p.Exit, p.starting = true, exit, false
	r.disk.dirty = true

	// Neither a reboot, a stop nor the loss of a lease is the task's fault.
	rebooted := p.BootID != r.config.BootID || p.current != nil && p.current.EarlierBoot
	if p.over() || rebooted || exit.Cause == structs.ExitStopped || exit.Cause == structs.ExitLeaseLost {
		return
	}

	lasted := p.current != nil && !p.current.StartedAt.IsZero() && exit.Time.Sub(p.current.StartedAt) >= lastingRun
	if lasted && exit.Cause != structs.ExitCheckFailed {
		p.Failures = 0
	}
	p.Failures++
	p.RetryAt = now.Add(backOff(p.spec.Restart, p.Failures))
}

func backOff(restart structs.Restart, failures int) time.Duration {
	delay := max(restart.Delay.Std(), minDelay)
	limit := max(restart.MaxDelay.Std(), delay)
	for i := 1; i < failures && delay < limit; i++ {
		delay *= 2
	}
	return min(delay, limit)
}

// admit launches a placement's next attempt, if one is due and there is room.
func (r *Reconciler) admit(p *placement, room *room, now time.Time) {
	p.waits = ""
	if p.over() || p.Launched && !p.Ended {
		return
	}

	if p.assignment.Suspend {
		p.waits = "waits for its job to be resumed"
		return
	}

	// A clock that has been set back must not stretch the wait.
	if latest := now.Add(backOff(p.spec.Restart, p.Failures)); p.RetryAt.After(latest) {
		p.RetryAt = latest
	}
	if !r.due(p.RetryAt, now) {
		return
	}

	// While the machine was off, the task may have moved. A run that was stopped, or
	// runs that were all removed, show that there was a newer set than the one on disk.
	set := r.set(p.Fleet)
	outdated := set.bootID != r.config.BootID || p.Ended && p.Exit.Cause == structs.ExitStopped || !r.hasRun(p.Key)
	if outdated && !set.confirmed {
		p.waits = "waits for the servers to confirm that it still belongs on this machine"
		return
	}
	if p.waits = r.awaitsVolumes(p); p.waits != "" || !r.downloaded(p, now) {
		return
	}
	if !p.Fleet {
		if p.waits = r.awaitsProfile(); p.waits != "" {
			return
		}
	}
	if p.unleased(now) {
		p.waits = "waits for a lease from the servers' leader"
		return
	}
	if p.waits = room.take(p.launch()); p.waits != "" {
		return
	}

	r.beginAttempt(p, p.nextAttempt())
	p.starting, p.startedHere = true, true
	p.outbox.keepQuiet(now)
}

func (p *placement) nextAttempt() int {
	attempt := p.Key.Run.Attempt
	if p.Launched {
		attempt++
	}
	return max(attempt, p.assignment.NextAttempt)
}

func (r *Reconciler) beginAttempt(p *placement, attempt int) {
	r.unwatch(p)
	p.Key.Run.Attempt, p.current, p.advertised, p.download = attempt, nil, false, download{}
	p.Launched, p.BootID, p.Ended, p.RetryAt, p.Pause = true, r.config.BootID, false, time.Time{}, Pause{}
	r.disk.dirty = true
}

// start asks the supervisor for a launched attempt. Only a first start needs
// the disk: the next agent learns of later attempts from the supervisor.
func (r *Reconciler) start(p *placement, now time.Time) {
	if !p.starting || !p.durable || p.current != nil && !p.current.askAgain {
		return
	}

	launch := p.launch()
	launch.Again = p.current != nil
	r.effects.Start = append(r.effects.Start, launch)
	p.outbox.keepQuiet(now)

	p.current = r.runFor(p.Key)
	p.current.owner, p.current.Holding, p.current.askAgain = p, launch.Holding(), false
}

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
	if !target.seen || target.Stopping || !r.due(target.stopSentAt.Add(stopRetry), now) {
		return
	}

	target.stopSentAt = now
	r.due(now.Add(stopRetry), now)
	r.effects.Stop = append(r.effects.Stop, stop)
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
