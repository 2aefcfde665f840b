package reconcile

import (
	"time"

	"github.com/twine/twine/structs"
)

const (
	// lastingRun is how long a run must last to wipe out the failures before it.
	// One that only lingers until its check ends it does not count.
	lastingRun = time.Minute
	// minDelay keeps a task that cannot start from spinning the agent.
	minDelay = 10 * time.Millisecond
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
