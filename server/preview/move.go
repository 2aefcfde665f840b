package preview

import (
	"context"
	"fmt"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/move"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

const (
	// Each round of a move looks at every task. A job that would take more rounds or looks is rehearsed with a larger budget.
	maxMoveRounds = 20
	maxMoveLooks  = 20_000
	// patience is longer than any rehearsal winds its clock on.
	patience = structs.Duration(24 * time.Hour)
)

// Move says why a job would find no room in another entitlement of the stage, or "" if it would.
// It rehearses the move a budget at a time, so a machine that the job frees counts only from when it is free.
func Move(ctx context.Context, stage Stage, now time.Time, id structs.JobID, to string) (obstacle string, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	r := rehearse(ctx, stage, now)
	_, job := r.Shard.State().Job(id)
	if job == nil || job.Stopped {
		return "", nil
	}

	if err := r.hurry(id, job); err != nil {
		return "", err
	}
	if err := r.Shard.Do(now, &shard.MoveJob{Job: id, To: to}, nil); err != nil {
		return "", err
	}

	arrived := structs.JobID{Entitlement: to, Name: id.Name}
	if err := r.rollOver(ctx, id, arrived); err != nil {
		return "", err
	}
	return r.obstacle(id, arrived), nil
}

// hurry spares a move its waits: a service's tasks are available at once, and batch work that runs has finished.
func (r *rehearsal) hurry(id structs.JobID, job *shard.Job) error {
	if job.Type() == structs.JobService {
		spec, rounds := job.Newest().Spec, max(1, min(maxMoveRounds, maxMoveLooks/max(1, job.Count)))
		spec.Count, spec.Priority = job.FileCount(), new(r.Shard.State().Entitlement(id.Entitlement).Priority(job))
		spec.Disruption.MaxUnavailable = structs.Budget{Number: max(job.MaxUnavailable(), job.Count/rounds)}
		spec.TaskControl, spec.Update = nil, structs.Update{MinHealthy: new(structs.Duration(0)), Deadline: patience}
		return r.Shard.Do(r.now, &shard.SubmitJobs{Entitlement: id.Entitlement, Jobs: []structs.Job{spec}}, nil)
	}

	reports, exit := &shard.RecordReports{}, &structs.Exit{Cause: structs.ExitByItself, Code: new(0), Time: r.now}
	for index, task := range job.Tasks() {
		if task.Placed() {
			reports.Reports = append(reports.Reports, shard.Report{
				Machine:   task.Placement.Machine,
				Task:      structs.TaskID{Entitlement: id.Entitlement, Job: id.Name, Index: index},
				Placement: task.Placement.ID,
				Run:       shard.Run{Sequence: task.Placement.Run.Sequence + 1, State: structs.TaskSucceeded, Exit: exit},
				Final:     true,
			})
		}
	}
	return r.Shard.Do(r.now, reports, nil)
}

// rollOver runs the move and the scheduler in turn, until the move has no further step.
func (r *rehearsal) rollOver(ctx context.Context, from, to structs.JobID) error {
	r.after = r.obey
	r.before = func(plan *shard.Plan) error {
		// Other jobs make way at once. The job itself keeps its budget, or the move would seem to work by breaking it.
		for _, steps := range plan.Jobs {
			for i := range steps.Queue {
				if steps.Queue[i].Grace = 0; steps.Job == from || steps.Job == to {
					steps.Queue[i].Grace = patience
				}
			}
		}
		return nil
	}
	r.scheduler.Notice(r.view(), rivals(r.Shard.State()), fsm.Changes{}, r.now)

	for scheduled := false; ; {
		step, _ := move.Step(r.Shard.State(), from, r.now)
		if step == nil {
			step, _ = move.Step(r.Shard.State(), to, r.now)
		}

		var err error
		switch {
		case step != nil:
			err, scheduled = r.Shard.Do(r.now, step, nil), false
		case scheduled:
			return nil
		default:
			err, scheduled = r.run(ctx), true
		}
		if err != nil {
			return err
		}
	}
}

func (r *rehearsal) obstacle(from, to structs.JobID) string {
	after := r.view()
	entitlement, job := after.Shard.Job(to)
	if job == nil {
		return ""
	}

	// Batch tasks take turns, so room for one is enough.
	status, _, _ := view.JobStatus(after.Root, entitlement, job, paging.Page{Limit: 1}) // Only a page token can be refused.
	if status.Pending == 0 || (job.Type() == structs.JobBatch && status.Placed > 0) {
		return ""
	}

	obstacle := fmt.Sprintf("it would halt with %d of %d tasks placed there", status.Placed, job.Count)
	switch _, giver := after.Shard.Job(from); {
	case giver != nil && isRecalled(giver, entitlement.Owner.Name):
		obstacle += ": the machines that it needs are its own, and max_unavailable does not let it empty one"
	case status.Waiting != "":
		obstacle += ": " + status.Waiting
	}
	return obstacle
}

func isRecalled(job *shard.Job, owner string) bool {
	for _, task := range job.Tasks() {
		if task.Waiting() == structs.CauseRecall && task.Operation.For == owner {
			return true
		}
	}
	return false
}
