// Package preview says what submitting jobs would do. It runs the real scheduler on a
// private copy of a shard's state, with agents that do at once what they are told. It
// commits nothing, and reads no clock.
package preview

import (
	"context"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/scheduler"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// rehearsal is the private copy.
type rehearsal struct {
	store *shard.Store
	now   time.Time
}

// Plan returns a plan for each of an entitlement's jobs, which have their defaults.
func Plan(ctx context.Context, store *shard.Store, now time.Time, jobs []structs.Job) ([]structs.JobPlan, error) {
	r := &rehearsal{store: store.Copy(), now: now}
	before, entitlement := r.store.State(), jobs[0].Entitlement

	var changes []structs.JobChange
	if err := r.apply(&shard.SubmitJobs{Entitlement: entitlement, Jobs: jobs}, &changes); err != nil {
		return nil, err
	}
	submitted := r.store.State()

	if err := r.rollOut(ctx, jobs); err != nil {
		return nil, err
	}

	plans := make([]structs.JobPlan, len(jobs))
	for i, change := range changes {
		plans[i] = describe(change, before, submitted, r.store.State())
	}
	return plans, nil
}

func (r *rehearsal) apply(command shard.Command, result any) error {
	entry := fsm.Entry{Index: r.store.Applied() + 1, Time: r.now, Data: fsm.Encode(fsm.Origin{}, command)}
	answers, err := r.store.Apply([]fsm.Entry{entry})
	if err != nil {
		return err
	}
	return fsm.DecodeAnswer(answers[0], result)
}

// rollOut runs the scheduler on the jobs until it has nothing more to do.
func (r *rehearsal) rollOut(ctx context.Context, jobs []structs.Job) error {
	// A rollout of one task at a time would take as many rounds as there are tasks.
	hurried := slices.Clone(jobs)
	var changes fsm.Changes
	for i := range hurried {
		if job := &hurried[i]; job.Type != structs.JobBatch {
			job.Disruption.MaxUnavailable, job.Update.MinHealthy = structs.Budget{Percent: 100}, new(structs.Duration(0))
		}
		changes.List = append(changes.List, fsm.Change{Topic: shard.TopicJob, Entitlement: jobs[i].Entitlement, Name: jobs[i].Name})
	}
	if err := r.apply(&shard.SubmitJobs{Entitlement: jobs[0].Entitlement, Jobs: hurried}, nil); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	feed, core := r.store.Feed(ctx, scheduler.Topics...), scheduler.New()
	feed.Take() // Other jobs are left out: they have had their turn.

	for ; ctx.Err() == nil; changes = feed.Take() {
		core.Notice(r.store.State(), changes)
		plan := core.Plan(r.store.State(), r.now)
		if plan == nil {
			return nil
		}

		var result shard.PlanResult
		if err := r.apply(plan, &result); err != nil || result.Kept == 0 {
			return err
		}
		if err := r.apply(r.obey(plan), nil); err != nil {
			return err
		}
	}
	return structs.Errorf(structs.CodeTooLarge, "the jobs could not be planned in time: plan fewer tasks at once")
}

// obey returns the reports of agents that have carried a plan out.
func (r *rehearsal) obey(plan *shard.Plan) *shard.RecordReports {
	reports := &shard.RecordReports{}
	for _, steps := range plan.Jobs {
		_, job := r.store.State().Job(steps.Job)
		report := func(index int, run shard.Run) {
			task := job.Task(index)
			run.Sequence = task.Placement.Run.Sequence + 1
			reports.Reports = append(reports.Reports, shard.Report{
				Machine:   task.Placement.Machine,
				Task:      structs.TaskID{Entitlement: steps.Job.Entitlement, Job: steps.Job.Name, Index: index},
				Placement: task.Placement.ID,
				Run:       run,
				Final:     task.Stopping(),
			})
		}

		for _, target := range steps.Start {
			report(target.Index, shard.Run{State: structs.TaskStopped})
		}
		for _, placing := range steps.Place {
			report(placing.Index, shard.Run{State: structs.TaskRunning, Healthy: true})
		}
	}
	return reports
}

func describe(change structs.JobChange, before, submitted, after *shard.State) structs.JobPlan {
	plan := structs.JobPlan{
		JobID: change.JobID, Outcome: change.Outcome, Version: change.Version,
		Warnings: change.Warnings, Changes: []structs.FieldChange{},
	}

	_, old := before.Job(change.JobID)
	_, wanted := submitted.Job(change.JobID)
	if old != nil {
		plan.Changes = diff(specOf(old), specOf(wanted))
	}

	entitlement, job := after.Job(change.JobID)
	for index := range max(job.Span(), wanted.Span()) {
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

	status, _, _ := view.JobStatus(entitlement, job, structs.Page{Limit: 1}) // Only a page token can be refused.
	plan.Wait, plan.Waiting = status.Pending, status.Waiting
	plan.Halts = haltOf(wanted, status, plan)
	return plan
}

// haltOf says why the rollout would halt, also for the budget that the rehearsal left out.
func haltOf(wanted *shard.Job, status structs.JobStatus, plan structs.JobPlan) string {
	switch {
	case status.Rollout.State == structs.RolloutHalted:
		return status.Rollout.Reason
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
