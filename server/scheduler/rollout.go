package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// judgeRollout completes or halts the job's rollout when it is time to.
func (p *planner) judgeRollout() {
	switch tally := p.job.Tally; {
	case p.job.Move != nil:
		p.judgeHalf()

	case p.job.Stopped:
		if tally.Placed == 0 {
			p.complete()
		}

	case p.job.Suspended:
		// Its deadlines begin anew when it is resumed.

	case p.job.Preparing():
		// The end of its step decides. A drain may meanwhile wait for a task to become available.
		for _, task := range p.job.Tasks() {
			if task.Healthy() {
				p.reached(p.job.AvailableAt(task))
			}
		}

	case p.job.Dormant():
		if tally.Placed == 0 && p.job.Rollout.State == structs.RolloutRunning {
			p.complete()
		}

	case p.job.OnTrial():
		p.judgeTrial()

	case p.job.Type() != structs.JobBatch:
		p.judgeHealth()

	case tally.Placed > 0 || tally.Succeeded+tally.Failed < p.job.Count:

	case tally.Failed > 0:
		p.halt("%d of %d tasks failed with no retry left", tally.Failed, p.job.Count)

	default:
		p.complete()
	}
}

func (p *planner) complete() {
	if p.job.Rollout.State != structs.RolloutComplete {
		p.plan.Rollout = structs.RolloutComplete
	}
}

// halt halts a rollout that is running. The first reason stands.
func (p *planner) halt(format string, args ...any) {
	if p.job.Rollout.State == structs.RolloutRunning && p.plan.Rollout == "" {
		p.plan.Rollout, p.plan.Reason = structs.RolloutHalted, fmt.Sprintf(format, args...)
	}
}

// blame halts a rollout for a task that got to run the newest version, and failed. Only such a halt is
// mended by going back to the proven version, so it comes before any other of the same plan.
func (p *planner) blame(index int, format string, args ...any) {
	if p.job.Rollout.State == structs.RolloutRunning && p.plan.Culprit == nil {
		p.plan.Rollout, p.plan.Reason, p.plan.Culprit = structs.RolloutHalted, fmt.Sprintf(format, args...), &index
	}
}

// judgeHealth judges a service or system job. A halted rollout can still complete,
// if its tasks recover and none is left to replace.
func (p *planner) judgeHealth() {
	system := p.job.Type() == structs.JobSystem
	done := p.judgeUnplaced()

	for index, task := range p.job.Tasks() {
		available := task.Healthy() && p.reached(p.job.AvailableAt(task))

		switch {
		case system && task.Placement.Unconfirmed && p.machineOf(task).Down():
		case task.Excused():
			done = false
		case !p.job.Wants(index) || (task.Placed() && (!p.job.IsCurrent(task) || p.misplaced(task))) || p.leftOver(task):
			done = false
			p.judgeOutgoing(index, task)
		case !available:
			done = false
			p.judgeTask(index, task)
		}
	}

	if done {
		p.complete()
	}
}

// judgeUnplaced reports whether every task has been placed at least once.
func (p *planner) judgeUnplaced() bool {
	if p.job.Move != nil {
		return false
	}
	if p.job.Type() != structs.JobSystem {
		if p.job.Tally.Known >= p.job.Count {
			return true
		}
	} else if (p.job.Size() > 0 || p.view.Root != nil) && len(Uncovered(p.entitlement, p.job)) == 0 {
		return true // Where machines come and go with other jobs, having none is no fault.
	}

	if p.overdue(p.job.AutoscaledAt()) && !p.roomComes() && p.job.Tally.Placed == p.job.Tally.Known {
		p.halt("some tasks found no machine within the deadline of %s", p.job.Newest().Spec.Update.Deadline)
	}
	return false
}

// judgeTask halts the rollout for a task that is on its way to the newest version and is not getting there.
func (p *planner) judgeTask(index int, task *shard.Task) {
	run := &task.Placement.Run
	deadline := p.job.Newest().Spec.Update.Deadline

	switch {
	case task.Placed() && outOfRestarts(p.job, task) && run.Exit != nil:
		p.blame(index, "task %d keeps failing: %s", index, run.Exit.Message)
	case task.Healthy() || !p.overdue(task.UnavailableSince):
	case !task.Placed() && p.roomComes():
	case !task.Placed() && p.entitlement.Home(p.job, p.job.Newest(), index) != nil:
		p.halt("task %d could not start on the machine of its volumes within the deadline of %s", index, deadline)
	case !task.Placed():
		p.halt("task %d found no machine within the deadline of %s", index, deadline)
	case task.Placement.Unconfirmed || p.machineOf(task).Restarting || run.Sequence == 0:
		p.halt("task %d was not healthy within the deadline of %s, and machine %s does not answer", index, deadline, p.machineOf(task).Name)
	case run.Suspended:
		p.halt("task %d was not healthy within the deadline of %s, and %s", index, deadline, run.Note)
	case task.Stopping():
		p.halt("task %d did not stop within the deadline of %s", index, deadline)
	case run.Note != "":
		p.blame(index, "task %d was not healthy within the deadline of %s: %s", index, deadline, run.Note)
	default:
		p.blame(index, "task %d was not healthy within the deadline of %s", index, deadline)
	}
}

// judgeOutgoing halts the rollout for a task that should go, holds the budget, and does not.
func (p *planner) judgeOutgoing(index int, task *shard.Task) {
	deadline := p.job.Newest().Spec.Update.Deadline

	switch {
	case task.Placement.Unconfirmed && p.overdue(task.UnavailableSince):
		p.halt("task %d was not replaced within the deadline of %s, and machine %s does not answer",
			index, deadline, p.machineOf(task).Name)
	case task.Stopping() && p.overdue(task.UnavailableSince.Add((task.StopDelay() + *p.job.SpecOf(task).StopTimeout).Std())):
		p.halt("task %d did not stop within its stop_timeout and the deadline of %s", index, deadline)
	}
}

// roomComes reports whether others are making way for the job, which has a deadline of its own.
func (p *planner) roomComes() bool {
	return p.waited != nil && len(p.waited.machines)+len(p.waited.victims) > 0
}

// overdue reports whether a wait that began then has passed the deadline of a rollout that is running.
func (p *planner) overdue(since time.Time) bool {
	return p.job.Rollout.State == structs.RolloutRunning && p.pastDeadline(since)
}

// pastDeadline reports whether a wait that began then, or with the rollout or a later stage of it, has lasted update.deadline.
func (p *planner) pastDeadline(since time.Time) bool {
	rollout := &p.job.Rollout
	since = slices.MaxFunc([]time.Time{since, rollout.StartedAt, rollout.PreparedAt, rollout.PromotedAt, p.job.ResumedAt}, time.Time.Compare)
	return p.reached(since.Add(p.job.Newest().Spec.Update.Deadline.Std()))
}
