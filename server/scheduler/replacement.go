package scheduler

import (
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/server/gate"
	"github.com/twine/twine/structs"
)

// maxTried bounds the stops for whose replacements one plan seeks room.
const maxTried = 4096

// misplaced reports whether a task's newest machine does not meet require. A task of
// an older version is left to its update, except that a system task has nowhere to go.
func (p *planner) misplaced(task *shard.Task) bool {
	governed := p.job.Type() == structs.JobSystem || p.job.RunsNewest(task)
	return governed && !task.Anchored() && !p.job.Preparing() &&
		len(p.job.Newest().Spec.Require) > 0 && !p.allocator.Meets(p.job, p.machineOf(task))
}

// leftOver reports whether a task is the record of a system task on a machine that the job no longer covers.
func (p *planner) leftOver(task *shard.Task) bool {
	return p.job.Type() == structs.JobSystem && !p.job.Stopped && !task.Placed() &&
		(p.machineOf(task) == nil || !covers(p.entitlement, p.machineOf(task)) || p.misplaced(task))
}

// needsRoom reports whether a stop must wait until its replacement would fit. A task that
// serves is not stopped for one that could not take its place, nor is any task to be moved.
func (p *planner) needsRoom(s stop) bool {
	switch s.cause {
	case structs.CauseRequire:
		return p.job.Type() != structs.JobSystem
	case structs.CauseUpdate, structs.CauseRestart:
		return s.task.Healthy()
	case structs.CauseProfile:
		return p.job.Wants(s.index) && s.task.Healthy() && !s.task.Anchored()
	case structs.CauseDrain, structs.CauseMaintenance:
		return !p.machineOf(s.task).NeedNotSpare(s.task) && p.evacuates(s) && p.job.Wants(s.index) && !p.pastDrain(s.task)
	}
	return false
}

// replaceable returns the indexes of the stops whose replacements would all find room
// together, after those of the tasks that have been stopped already.
func (p *planner) replaceable(stops []stop, admit *gate.Gate) map[int]bool {
	fits := map[int]bool{}
	var tried []int

	instead := p.allocator.Instead(p.job)
	for _, s := range stops {
		if !p.needsRoom(s) || !admit.Allows(s.task, s.cause) {
			continue
		}

		// Tasks that need more watts share their domain's, so only the trial below can tell which of them fit.
		contends := !p.pinnedDown(s.task) && instead.DrawsMore(s.index)
		fits[s.index] = !contends && (p.job.StaysPut(s.task) || !p.mayBeBarred(s)) && instead.Fits(s.index)
		if !fits[s.index] && !p.pinnedDown(s.task) && len(tried) < maxTried {
			tried = append(tried, s.index)
		}
	}
	if len(tried) == 0 {
		return fits
	}

	ahead, version := p.onTheirWay(), VersionFor(p.job, p.job.Task(tried[0]), p.halted())
	tried = slices.DeleteFunc(tried, func(index int) bool { return VersionFor(p.job, p.job.Task(index), p.halted()) != version })
	for i, found := range p.allocator.Replaceable(p.job, version, slices.Concat(ahead, tried))[len(ahead):] {
		fits[tried[i]] = found
	}
	return fits
}

// mayBeBarred reports whether a hard rule might keep a task's replacement off the task's own machine.
func (p *planner) mayBeBarred(s stop) bool {
	rules := &p.job.Newest().Spec.Placement
	required := func(affinity structs.Affinity) bool { return affinity.Required }

	return slices.ContainsFunc(rules.Spread, func(spread structs.Spread) bool { return spread.MaxPer > 0 }) ||
		slices.ContainsFunc(rules.Near, required) || slices.ContainsFunc(rules.Apart, required) ||
		!p.allocator.Meets(p.job, p.machineOf(s.task))
}

// onTheirWay returns the tasks that will ask for a machine before any that is stopped now.
func (p *planner) onTheirWay() []int {
	var waiting, stopping []int
	for index := range p.job.Count {
		switch task := p.job.Task(index); {
		case task.Stopping() && !task.Operation.KeepsPlace:
			stopping = append(stopping, index)
		case len(waiting) == maxTried || !p.job.Wants(index):
		case p.entitlement.Unhoused(task):
			waiting = append(waiting, index)
		}
	}
	return append(waiting, stopping...)
}

func (p *planner) haltUnfit(unfit stop) {
	var survey structs.Survey
	newest := p.job.Newest()
	switch {
	case p.job.Type() == structs.JobSystem:
		survey = allocator.SurveyOn(p.view.Root, p.entitlement, p.job, newest, slices.Values([]*shard.Machine{p.machineOf(unfit.task)}))
	case p.job.StaysPut(unfit.task):
		survey = allocator.SurveyHome(p.view.Root, p.entitlement, p.job, newest, unfit.index, p.machineOf(unfit.task))
	default:
		survey = allocator.Survey(p.view.Root, p.entitlement, p.job, newest)
	}

	// With no reason, the room was only taken by this same plan or is root's to give, and a later plan looks again.
	switch reason := survey.Reason(); {
	case reason == "":
	case unfit.cause == structs.CauseRequire:
		p.halt("task %d is on a machine that does not meet require, and goes on there until another has room: %s", unfit.index, reason)
	default:
		p.halt("version %d would not fit in place of the running tasks, which go on: %s", newest.Number, reason)
	}
}
