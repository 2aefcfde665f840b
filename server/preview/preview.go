// Package preview says what submitting jobs or applying entitlements would do. It runs the real scheduler
// and hand-off on private copies of the states, with agents that do at once what they are told. It
// commits nothing, and reads no clock.
package preview

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/server/scheduler"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// Plan returns a plan for each of an entitlement's jobs, which have their defaults.
func Plan(ctx context.Context, stage Stage, now time.Time, jobs []structs.Job) ([]structs.JobPlan, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	r := rehearse(ctx, stage, now)
	before := r.Shard.State()

	var changes []structs.JobChange
	if err := r.Shard.Do(now, &shard.SubmitJobs{Entitlement: jobs[0].Entitlement, Jobs: jobs}, &changes); err != nil {
		return nil, err
	}
	submitted := r.Shard.State()

	displaced, err := r.rollOut(ctx, jobs)
	if err != nil {
		return nil, err
	}

	plans, recalls := make([]structs.JobPlan, len(jobs)), displaced[submitted.Entitlement(jobs[0].Entitlement).Owner.Name].list()
	for i, change := range changes {
		plans[i] = describe(change, before, submitted, r.view())
		plans[i].Preempt = displaced[change.String()].list()
		if plans[i].Machines > 0 {
			plans[i].Recall, recalls = recalls, nil // The jobs share the machines, so the first that needs any answers for all.
		}
	}
	return plans, nil
}

// rollOut runs the scheduler on the jobs until it has nothing more to do. It returns the
// tasks that made way, by the job or entitlement that they did it for.
func (r *rehearsal) rollOut(ctx context.Context, jobs []structs.Job) (map[string]tally, error) {
	// A rollout of one task at a time would take as many rounds as there are tasks, and no controller is asked about a rehearsal.
	// One with canaries, a step or an after would never end.
	hurried := slices.Clone(jobs)
	for i := range hurried {
		hurried[i].TaskControl, hurried[i].BeforeRollout, hurried[i].After = nil, nil, nil
		if job := &hurried[i]; job.Type != structs.JobBatch {
			job.Disruption.MaxUnavailable, job.Update.MinHealthy = structs.Budget{Percent: 100}, new(structs.Duration(0))
			job.Update.Canary, job.Update.AutoPromote, job.Update.AutoRevert = 0, false, new(false)
			job.Update.StartFirst = false
		}
	}
	if err := r.Shard.Do(r.now, &shard.SubmitJobs{Entitlement: jobs[0].Entitlement, Jobs: hurried}, nil); err != nil {
		return nil, err
	}
	if err := r.supplyImages(jobs); err != nil {
		return nil, err
	}

	displaced := map[string]tally{}
	r.after = r.obey
	r.before = func(plan *shard.Plan) error {
		for _, steps := range plan.Jobs {
			for i, queuing := range steps.Queue {
				if steps.Queue[i].Grace = 0; queuing.For != "" && displaced[queuing.For] == nil {
					displaced[queuing.For] = tally{}
				}
			}
		}
		for waiter, tasks := range displaced {
			tasks.count(plan, func(queuing shard.Queuing) bool { return queuing.For == waiter })
		}
		return nil
	}

	r.scheduler.Notice(r.view(), rivals(r.Shard.State()), fsm.Changes{}, r.now)
	return displaced, r.run(ctx)
}

// rivals returns, as changes, what else bears on who gets room: the jobs that wait for some, and the machines that are idle.
func rivals(state *shard.State) (changes fsm.Changes) {
	for entitlement := range state.Entitlements() {
		for job := range entitlement.Jobs() {
			if !job.Stopped && (job.Type() == structs.JobSystem || job.Tally.Placed+job.Tally.Succeeded+job.Tally.Failed < job.Count) {
				changes.List = append(changes.List, fsm.Change{Topic: shard.TopicJob, Entitlement: entitlement.Name, Name: job.Name})
			}
		}
	}
	for owner := range state.Owners() {
		for machine := range owner.Machines() {
			if machine.Idle() {
				changes.List = append(changes.List, fsm.Change{Topic: shard.TopicMachine, Entitlement: owner.Name, Name: machine.ID})
			}
		}
	}
	return changes
}

func describe(change structs.JobChange, before, submitted *shard.State, after scheduler.View) structs.JobPlan {
	plan := structs.JobPlan{
		JobID: change.JobID, Outcome: change.Outcome, Version: change.Version,
		Warnings: change.Warnings, Changes: []structs.FieldChange{},
	}

	_, old := before.Job(change.JobID)
	had, wanted := submitted.Job(change.JobID)
	if old != nil {
		plan.Changes = view.Diff(specOf(old), specOf(wanted))
	}

	plan.BeforeRollout = wanted.Newest().AwaitsStep != 0
	if update := wanted.Newest().Spec.Update; wanted.OnTrial() {
		plan.Canaries, plan.AutoPromote = min(update.Canary, wanted.Size()), update.AutoPromote || wanted.Promotion == shard.PromotionAsked
	}

	entitlement, job := after.Shard.Job(change.JobID)
	taken := map[string]bool{}
	for index := range max(job.Span(), wanted.Span()) {
		if machine := job.Task(index).Placement.Machine; machine != "" && had.Machine(machine) == nil {
			taken[machine] = true
		}

		switch was, is := wanted.Task(index).Placement.ID, job.Task(index).Placement.ID; {
		case was == 0 && is != 0:
			plan.Start++
		case was != 0 && is == 0:
			plan.Stop++
		case was != is:
			plan.Replace++
		case was != 0:
			plan.Keep++
		}
	}

	status, _, _ := view.JobStatus(after.Root, entitlement, job, paging.Page{Limit: 1}) // Only a page token can be refused.
	plan.Machines, plan.Wait, plan.Waiting = len(taken), status.Pending, status.Waiting
	plan.Halts = haltOf(wanted, job, status, plan)
	return plan
}

// haltOf says why the rollout would halt, also for the budget that the rehearsal left out.
func haltOf(wanted, rehearsed *shard.Job, status structs.JobStatus, plan structs.JobPlan) string {
	switch {
	case status.Rollout.State == structs.RolloutHalted:
		// The hurried spec is a version of its own, which the user will never see.
		name := func(job *shard.Job) string { return fmt.Sprintf("version %d ", job.Newest().Number) }
		return strings.Replace(status.Rollout.Reason, name(rehearsed), name(wanted), 1)
	case wanted.Type() == structs.JobService && plan.Replace > 0 && plan.Wait >= wanted.MaxUnavailable():
		return "the tasks that find no machine would use up the disruption budget, so no healthy task could be replaced"
	}
	return ""
}

func specOf(job *shard.Job) structs.Job {
	spec := job.Newest().Spec
	if spec.Type != structs.JobSystem {
		spec.Count = &job.Count
	}
	return spec
}
