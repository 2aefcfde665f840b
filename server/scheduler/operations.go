package scheduler

import (
	"cmp"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/gate"
	"github.com/twine/twine/structs"
)

// stop is a task that has a cause to be stopped.
type stop struct {
	index int
	task  *shard.Task
	cause structs.Cause
}

// turn is the stop's place in its controller's answer.
func (s stop) turn() int {
	if s.task.Operation == nil {
		return 0
	}
	return s.task.Operation.Approval.Turn
}

// planOperations gives each task the operation that it should have, and starts those that the gate allows.
func (p *planner) planOperations() {
	var surplus, evicted, others []stop

	for index, task := range p.job.Tasks() {
		if p.bytes <= 0 {
			break
		}

		queuing := p.operationOf(index, task)
		cause := queuing.Cause
		if task.Placed() && !task.Stopping() && !task.Awaits(queuing) {
			p.plan.Queue = append(p.plan.Queue, queuing)
			p.bytes -= stepBytes
		}

		if task.Stopping() && task.Operation.Cause.Relocates() && !task.Placement.Unconfirmed && p.job.Wants(index) {
			p.relocated = append(p.relocated, index)
		}

		switch {
		case task.Parked():
			p.planParked(index, task)
		case task.Placement.Unconfirmed && !task.Stopping() && p.entitlement.Consent(p.job, task, cause, p.now) == shard.Withheld:
		case (task.Placement.Unconfirmed || !task.Placed()) && p.job.MayDrop(index, p.machineOf(task)), p.leftOver(task):
			p.plan.Drop = append(p.plan.Drop, target(index, task))
			p.bytes -= stepBytes
		case cause == "" || cause == structs.CauseLost || task.Stopping():
			// A lost task's operation starts with the placing that replaces it.
		case cause.Overrides() && task.Waiting() == cause && !task.Awaits(queuing):
			// The gate would go by the deadline that is being replaced.
		case cause.Overrides():
			evicted = append(evicted, stop{index, task, cause})
		case cause == structs.CauseScaleDown:
			surplus = append(surplus, stop{index, task, cause})
		default:
			others = append(others, stop{index, task, cause})
		}
	}

	// Surplus tasks go first and from the top, so that the budget is not spent on tasks that are to stay.
	slices.Reverse(surplus)
	p.orderMove(others)
	if stops := slices.Concat(surplus, evicted, others); len(stops) > 0 {
		p.startAllowed(stops)
	}
}

// operationOf returns the operation that a task should have.
// One that someone waits for comes before its job's own, since it has a deadline.
func (p *planner) operationOf(index int, task *shard.Task) (queuing shard.Queuing) {
	if p.expelled(index, task) {
		return shard.Queuing{Target: target(index, task), Cause: structs.CauseEvict}
	}
	if !p.stopsAtOnce() {
		queuing = p.evictionOf(index, task)
	}
	if queuing.Cause == "" {
		queuing.Cause = p.causeOf(index, task)
	}
	if p.drains(task, queuing.Cause) {
		queuing = shard.Queuing{Cause: p.machineOf(task).DrainCause()}
	} else if window := p.stopsForWindow(task, queuing.Cause); window != "" {
		queuing = shard.Queuing{Cause: structs.CauseMaintenance, For: window}
	}
	queuing.Target = target(index, task)
	return queuing
}

// stopsAtOnce reports whether the job is stopped and nothing can delay that, so that its tasks need nobody's deadline.
func (p *planner) stopsAtOnce() bool { return p.job.Stopped && p.entitlement.Controller(p.job) == nil }

// causeOf returns the job's own weightiest reason to stop a task, or "".
func (p *planner) causeOf(index int, task *shard.Task) structs.Cause {
	switch {
	case !task.Placed(), p.standIns.held[index]:
		return ""
	case p.job.Stopped:
		return structs.CauseStop
	case p.job.MovesOut(task):
		return structs.CauseMove
	case !p.job.Wants(index) && p.job.Move == nil:
		return structs.CauseScaleDown
	case task.Kept() && !p.machineOf(task).WrittenOff():
		return ""
	case task.Placement.Unconfirmed && p.machineOf(task).Down() && p.awaitsHome(index, task):
		return ""
	case task.Placement.Unconfirmed && p.job.Type() != structs.JobSystem && p.machineOf(task).Down():
		return structs.CauseLost
	case task.Placement.Adrift:
		return structs.CauseVolume
	case p.stranded():
		return structs.CauseGang
	case outOfRestarts(p.job, task) && !p.pinnedDown(task):
		// For a task that has nowhere to move, giving up its placement could only lose it its room.
		return structs.CauseFailure
	case p.misplaced(task):
		return structs.CauseRequire
	case p.outdated(task):
		return structs.CauseUpdate
	case task.Placement.RestartWanted, task.Placement.Run.Stale:
		return structs.CauseRestart
	case p.wishOf(task) != nil && task.Placement.Relocation.Cause.Relocates() && !task.Placement.Unconfirmed:
		return task.Placement.Relocation.Cause
	}
	return ""
}

func outOfRestarts(job *shard.Job, task *shard.Task) bool {
	run := &task.Placement.Run
	if run.Failures == 0 || run.Healthy {
		return false
	}
	attempts := job.SpecOf(task).Restart.Attempts
	return attempts != nil && run.Failures > *attempts
}

func (p *planner) startAllowed(stops []stop) {
	admit := gate.New(p.entitlement, p.job, p.now, p.halted())
	if p.job.Newest().Spec.TaskControl.Remote() {
		slices.SortStableFunc(stops, func(a, b stop) int { return cmp.Compare(a.turn(), b.turn()) })
	}
	replaceable := p.replaceable(stops, admit)

	// Queuing may have used up the entry, and the rollout should not wait for all of it.
	p.bytes = max(p.bytes, stepBytes)

	for _, next := range stops {
		if p.bytes <= 0 {
			break
		}

		// With no agent to carry it out, a stop would only hold the budget.
		away := next.cause != structs.CauseStop && p.machineOf(next.task).Restarting
		if away || p.awaitsScheduler(next) {
			continue
		}
		if !admit.Allows(next.task, next.cause) {
			if next.task.Waiting() == next.cause && !next.task.Operation.Deadline.IsZero() {
				p.reached(next.task.Operation.Deadline)
			}
			continue
		}

		switch {
		case p.evacuates(next):
			if !p.mayDrain(next, replaceable[next.index]) {
				continue
			}
		case next.cause.Relocates() && !p.mayRelocate(next):
			continue
		case p.needsRoom(next) && !replaceable[next.index]:
			p.unfit = append(p.unfit, next)
			p.wantRoom()
			continue
		}

		admit.Spend(next.task)
		p.plan.Start = append(p.plan.Start, target(next.index, next.task))
		p.bytes -= stepBytes
	}
}
