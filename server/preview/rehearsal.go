package preview

import (
	"context"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/handoff"
	"github.com/twine/twine/server/scheduler"
	"github.com/twine/twine/structs"
)

// horizon is how far a rehearsal winds its clock on, for the scheduler's short waits.
const horizon = 5 * time.Second

// Stage is the stores that a preview copies.
type Stage struct {
	// Root is nil for a shard whose machines are all given to it.
	Root  *root.Store
	Shard *shard.Store
	// Name is the shard's.
	Name string
}

// rehearsal is the private copy, with the real cores.
type rehearsal struct {
	Stage

	now       time.Time
	scheduler *scheduler.Scheduler
	steward   *handoff.Steward
	// The feeds are the scheduler's and the steward's. Those of root stay empty if there is none.
	jobFeed, poolFeed, heldFeed, grantFeed *fsm.Feed

	// before sees each plan before it is committed, and after once it is.
	before, after func(*shard.Plan) error
}

// rehearse returns a rehearsal that lasts until ctx ends. Its scheduler is not told of what
// the stage has already, since other jobs have had their turn.
func rehearse(ctx context.Context, stage Stage, now time.Time) *rehearsal {
	r := &rehearsal{Stage: stage, now: now, scheduler: scheduler.New(scheduler.Lane{}), steward: handoff.NewSteward(stage.Name)}
	r.before = func(*shard.Plan) error { return nil }
	r.after = r.before

	r.Shard, r.poolFeed, r.grantFeed = stage.Shard.Copy(), &fsm.Feed{}, &fsm.Feed{}
	r.jobFeed, r.heldFeed = r.Shard.Feed(ctx, scheduler.Topics...), r.Shard.Feed(ctx, handoff.ShardTopics...)
	r.jobFeed.Take()

	if stage.Root != nil {
		r.Root = stage.Root.Copy()
		r.poolFeed, r.grantFeed = r.Root.Feed(ctx, scheduler.RootTopics...), r.Root.Feed(ctx, handoff.RootTopics...)
	}
	return r
}

func (r *rehearsal) view() scheduler.View {
	if r.Root == nil {
		return scheduler.View{Shard: r.Shard.State()}
	}
	return scheduler.View{Shard: r.Shard.State(), Root: r.Root.State(), Reachable: true}
}

// run drives the cores until neither has anything more to do.
func (r *rehearsal) run(ctx context.Context) error {
	for end := r.now.Add(horizon); ctx.Err() == nil; {
		busy, err := r.handOff()
		if err == nil && !busy {
			busy, err = r.schedule()
		}

		switch wake := r.scheduler.Wake(); {
		case err != nil:
			return err
		case busy:
		case wake.IsZero() || wake.After(end):
			return nil
		default:
			r.now = wake
		}
	}
	return structs.Errorf(structs.CodeTooLarge, "the outcome could not be worked out in time: change fewer tasks at once")
}

func (r *rehearsal) handOff() (busy bool, _ error) {
	if r.Root == nil {
		return false, nil
	}

	pool, held := r.Root.State(), r.Shard.State()
	r.steward.Notice(pool, held, r.grantFeed.Take(), r.heldFeed.Take())
	switch step, _ := r.steward.Next(pool, held, true); {
	case step.Root != nil:
		return true, r.Root.Do(r.now, step.Root, nil)
	case step.Shard != nil:
		return true, r.Shard.Do(r.now, step.Shard, nil)
	}
	return false, nil
}

func (r *rehearsal) schedule() (busy bool, _ error) {
	view := r.view()
	r.scheduler.Notice(view, r.jobFeed.Take(), r.poolFeed.Take(), r.now)

	step := r.scheduler.Next(view, r.now)
	if step.Claim != nil {
		var result root.ClaimResult
		err := r.Root.Do(r.now, step.Claim, &result)
		r.scheduler.Claimed(&result, r.now)
		return true, err
	}
	if step.Plan == nil {
		return false, nil
	}

	if err := r.before(step.Plan); err != nil {
		return false, err
	}
	var result shard.PlanResult
	if err := r.Shard.Do(r.now, step.Plan, &result); err != nil {
		return false, err
	}
	r.scheduler.Committed(view, step.Plan, result.Kept, r.now)
	return true, r.after(step.Plan)
}

// obey reports as agents would that have carried a plan out.
func (r *rehearsal) obey(plan *shard.Plan) error {
	reports := &shard.RecordReports{}
	for _, steps := range plan.Jobs {
		_, job := r.Shard.State().Job(steps.Job)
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
			if job.Task(target.Index).Stopping() {
				report(target.Index, shard.Run{State: structs.TaskStopped})
			}
		}
		for _, placing := range steps.Place {
			report(placing.Index, shard.Run{State: structs.TaskRunning, Healthy: true})
		}
	}
	return r.Shard.Do(r.now, reports, nil)
}
