package scheduler

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// fitness orders tasks as canaries, best first.
type fitness int

const (
	fitRunsNewest fitness = iota
	// A task that is down costs no budget, and may hold what a healthy canary would need.
	fitDown
	// A stray runs a version that was neither proven nor is the newest.
	fitStray
	fitHealthy
	fitWaiting
	// fitUnreachable is a task of a service whose machine's agent does not answer, or any that has stopped for a window.
	fitUnreachable
	unfitAsCanary
)

// chooseCanaries picks the canaries that the job lacks, and reports whether there are any.
// They are stored before anything else is planned, so that no later plan can choose others.
func (p *planner) chooseCanaries() bool {
	if !p.job.OnTrial() || p.job.Stopped || p.job.Preparing() || p.job.Rollout.State != structs.RolloutRunning {
		return false
	}
	chosen, _ := p.job.Canaries()
	lacking := p.job.Newest().Spec.Update.Canary - chosen
	if lacking <= 0 {
		return false
	}

	var byFitness [unfitAsCanary][]int
	for index := range p.job.Span() {
		if rank := p.fitnessOf(index); rank != unfitAsCanary && len(byFitness[rank]) < lacking {
			byFitness[rank] = append(byFitness[rank], index)
		}
	}

	best := slices.Concat(byFitness[:]...)
	p.plan.Canaries = best[:min(len(best), lacking)]
	p.bytes -= len(p.plan.Canaries) * stepBytes
	return len(best) > 0
}

func (p *planner) fitnessOf(index int) fitness {
	task, system := p.job.Task(index), p.job.Type() == structs.JobSystem
	unreachable := task.Placed() && (task.Placement.Unconfirmed || p.machineOf(task).Restarting)

	switch {
	case task.Canary || !p.job.Wants(index) || !p.job.Has(index):
		return unfitAsCanary
	case system && (unreachable || p.leftOver(task) || p.misplaced(task) || p.machineOf(task).Departing()):
		return unfitAsCanary
	case unreachable || task.Parked():
		return fitUnreachable
	case !task.Placed() && p.job.CanSpare(p.job.Tally.Healthy):
		return fitWaiting
	case task.Placed() && p.job.RunsNewest(task):
		return fitRunsNewest
	case !task.Healthy():
		return fitDown
	case !p.job.RunsFallback(task):
		return fitStray
	}
	return fitHealthy
}

// outdated reports whether a task that is placed is to be replaced by another version. Of those that
// are held back, only one that is down with a version that failed is: it would hold the budget for good.
func (p *planner) outdated(task *shard.Task) bool {
	return !p.job.RunsNewest(task) && !p.job.Preparing() && (!p.job.HeldBack(task) || (!task.Healthy() && !p.job.RunsFallback(task)))
}

// judgeTrial judges a rollout by its canaries. What befalls the other tasks says nothing of the new version.
func (p *planner) judgeTrial() {
	if p.job.Count == 0 && (p.job.Type() != structs.JobSystem || p.job.Tally.Known == 0) {
		p.judgeHealth() // It has no task to try the version on.
		return
	}

	canaries, available, starved := 0, 0, false
	for index, task := range p.job.Tasks() {
		if !task.Canary || !p.job.Wants(index) {
			continue
		}

		switch canaries++; {
		case task.Excused():
		case task.Placed() && (!p.job.IsCurrent(task) || p.misplaced(task)):
			starved = starved || (task.Healthy() && !p.job.CanSpare(p.job.Tally.Healthy))
			p.judgeOutgoing(index, task)
		case task.Healthy() && p.reached(p.job.AvailableAt(task)):
			available++
		default:
			p.judgeTask(index, task)
		}
	}

	switch ready := canaries > 0 && available == canaries; {
	case p.halted():
	case canaries == 0 && p.overdue(time.Time{}):
		p.halt("no task could be a canary within the deadline of %s, since their machines are away", p.job.Newest().Spec.Update.Deadline)
	case starved:
		p.judgeStarved()
	case ready != p.job.Rollout.AwaitsPromotion && p.job.Rollout.State == structs.RolloutRunning:
		p.plan.CanariesAvailable = &ready
	}
}

// judgeStarved halts the rollout for a task that stays down, and so keeps the budget from the canaries.
func (p *planner) judgeStarved() {
	for index := range p.job.Span() {
		task := p.job.Task(index)
		if p.job.Has(index) && !task.Canary && !task.Healthy() && !task.Excused() && p.overdue(task.UnavailableSince) {
			p.halt("task %d has been unavailable for the deadline of %s, and the budget lets no canary start",
				index, p.job.Newest().Spec.Update.Deadline)
			return
		}
	}
}
