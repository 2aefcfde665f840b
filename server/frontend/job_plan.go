package frontend

import (
	"context"
	"time"

	"github.com/twine/twine/server/preview"
	"github.com/twine/twine/structs"
)

// PlanJobs says what submitting the jobs would do, and changes nothing.
func (f *Frontend) PlanJobs(ctx context.Context, jobs []structs.Job) ([]structs.JobPlan, error) {
	if err := f.Replicas.Sync(ctx); err != nil {
		return nil, err
	}

	byHome, planned := groupByHome(jobs), map[home][]structs.JobPlan{}
	plans, now := make([]structs.JobPlan, len(jobs)), time.Now()

	for i, job := range jobs {
		at := homeOf(job)
		if _, done := planned[at]; !done {
			stage, err := f.stage(at, byHome[at], now)
			if err != nil {
				return nil, err
			}
			if planned[at], err = preview.Plan(ctx, stage, now, byHome[at]); err != nil {
				return nil, err
			}
		}
		plans[i], planned[at] = planned[at][0], planned[at][1:]
	}
	return plans, nil
}

// stage returns the stores in which jobs of one home would be scheduled.
func (f *Frontend) stage(at home, jobs []structs.Job, now time.Time) (stage preview.Stage, err error) {
	held, err := f.Replicas.ShardOf(at.entitlement)
	if err != nil {
		return stage, err
	}
	if !at.fleet {
		return preview.Stage{Root: f.Replicas.Root.Store, Shard: held.Store, Name: held.Name}, checkScopes(f.Replicas.Fleet.Store, jobs)
	}

	if err := checkScopes(held.Store, jobs); err != nil {
		return stage, err
	}
	stage.Shard, err = f.preparedFleetStore(at.entitlement, now)
	return stage, err
}
