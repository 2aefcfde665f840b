package simtest

import (
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markGivenUp      = newMark("a task on a down machine is given up")
	markStaleStopped = newMark("a machine that returns stops a task that was given up")
	markMoved        = newMark("a task that keeps failing is moved")
	markTimeLimit    = newMark("a run is stopped at its time limit")
	markCheckRestart = newMark("a run is stopped for a failing check")
)

// watchStops checks that each operation has a true cause, and that nothing ends a placement or
// stops a process but an operation, the loss of its machine, a time limit or a failing check.
func watchStops(v invariant) {
	v.on.changed.add(func(c *change) {
		if c.entry.fenced() && c.before.Account != c.after.Account {
			v.fail("entry %d was decided by a deposed leader, and took effect", c.entry.Index)
		}
		for _, held := range c.stopping {
			v.checkCause(held, c.before.Machine(held.record.Placement.Machine), held.in(c.after).Operation.Cause)
		}
		for _, held := range c.ended {
			v.checkEnd(held, c.before.Machine(held.record.Placement.Machine))
		}
	})
	v.on.stopped.add(v.checkOrder)
}

func (v invariant) checkCause(held holder, machine *shard.Machine, cause structs.Cause) {
	job, task := held.job, held.record

	holds := false
	switch cause {
	case structs.CauseStop:
		holds = job.Stopped
	case structs.CauseScaleDown:
		betweenLaunches := newestOf(job).Schedule != nil && !job.Timetable.Underway
		holds = (held.task.Index >= job.Count || betweenLaunches) && typeOf(job) != structs.JobSystem
	case structs.CauseUpdate:
		holds = outdated(job, task) && job.Rollout.State != structs.RolloutHalted
	case structs.CauseRestart:
		holds = task.Placement.RestartWanted && job.Rollout.State != structs.RolloutHalted
	case structs.CauseFailure:
		holds = task.Placement.Run.Exit != nil
		v.mark(markMoved)
	case structs.CauseRequire:
		holds = len(newestOf(job).Require) > 0 // The machine's facts may have changed again since the plan.
	case structs.CauseRebalance, structs.CausePower, structs.CauseOverload:
		holds = task.Placement.Relocation != nil && task.Placement.Relocation.Cause == cause
	case structs.CauseEvict:
		holds = held.spec().Opportunistic // It may be making way for a task, which no record shows.
		v.markIf(mustLeave(held.member, machine), markExpelled)
	case structs.CauseVolume:
		holds = task.Placement.Adrift
	case structs.CauseRelease:
		holds = typeOf(job) == structs.JobSystem && (isDeparting(machine) || (keepsVolumes(machine) && isReshaping(machine)))
	case structs.CauseRecall:
		holds = machine.RecalledFor != ""
	case structs.CauseDrain, structs.CauseProfile:
		holds = typeOf(job) != structs.JobSystem && drains(machine.Unavailable)
	case structs.CauseMaintenance:
		holds = drains(machine.Unavailable) && len(machine.Outages) > 0
	case structs.CauseQuota, structs.CausePreempt, structs.CauseGang:
		holds = true // These rest on other tasks, so they are checked as they are planned.
	case structs.CauseLost:
	}

	if !holds {
		v.fail("%s is stopped for the cause %q, which does not hold", held.stay, cause)
	}
}

func (v invariant) checkEnd(held holder, machine *shard.Machine) {
	past := v.ledger.stays[held.stay]

	switch {
	case !past.givenUp:
		if past.stopped == 0 && !past.batch && !held.spec().Opportunistic {
			v.fail("%s has ended, and no operation had started", held.stay)
		}
	case !isDown(machine):
		v.fail("%s is given up, and %s is not down", held.stay, machine.Name)
	case machine.Held && !held.job.Stopped:
		v.fail("%s is given up, and %s is held", held.stay, machine.Name)
	default:
		v.mark(markGivenUp)
	}
}

func (v invariant) checkOrder(r *run) {
	past, age := v.ledger.of(r), v.now-r.spawnedAt

	holds := false
	switch r.order.Cause {
	case structs.ExitStopped:
		holds = past.stopped != 0 || past.givenUp
		v.markIf(past.stopped == 0, markStaleStopped)
	case structs.ExitEvicted:
		holds = true // The invariant owner-first sees to these.
	case structs.ExitTimeLimit:
		holds = r.spec.TimeLimit > 0 && age >= r.spec.TimeLimit.Std()
		v.mark(markTimeLimit)
	case structs.ExitCheckFailed:
		holds = r.failedProbe && slices.ContainsFunc(r.spec.Checks, func(check structs.Check) bool {
			if r.passedProbe {
				check.StartGrace = 0
			}
			return check.RestartAfter > 0 && age >= (check.StartGrace+check.RestartAfter).Std()
		})
		v.mark(markCheckRestart)
	default:
	}

	if !holds {
		v.fail("%s stops %v for the cause %q, which does not hold", r.machine.name, r.Key, r.order.Cause)
	}
}
