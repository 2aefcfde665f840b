package scheduler

import (
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs/cron"
)

// planTick plans the newest tick that has come due. Earlier ones that no leader saw are passed over.
func (p *planner) planTick() {
	schedule := p.job.Newest().Spec.Schedule
	if schedule == nil || p.job.Stopped {
		return
	}
	line, err := cron.Parse(schedule)
	if err != nil {
		p.halt("%v", err) // The server that took the job knew its zone.
		return
	}

	first := line.Next(p.job.Timetable.Since)
	if first.IsZero() || !p.reached(first) {
		return
	}

	tick := &shard.Tick{At: line.Latest(p.job.Timetable.Since, p.now)}
	if tick.Late = p.now.Sub(tick.At) > schedule.CatchUp.Std(); tick.Late || first.Before(tick.At) {
		tick.Missed = first
	}
	p.plan.Tick = tick
}

// judgeAfter lets a job go on once those that it waits for are ready, and halts it meanwhile if one of them has failed.
func (p *planner) judgeAfter() {
	if !p.job.AwaitsJobs() {
		return
	}

	switch what, failed := p.entitlement.Awaited(p.job); {
	case what == "":
		p.plan.JobsReady = true
	case failed:
		p.halt("it waits for %s", what)
	}
}
