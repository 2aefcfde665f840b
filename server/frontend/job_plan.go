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

	byEntitlement, planned := groupByEntitlement(jobs), map[string][]structs.JobPlan{}
	plans := make([]structs.JobPlan, len(jobs))

	for i, job := range jobs {
		name := job.Entitlement
		if _, done := planned[name]; !done {
			held, err := f.Replicas.ShardOf(name)
			if err != nil {
				return nil, err
			}
			stage := preview.Stage{Root: f.Replicas.Root.Store, Shard: held.Store, Name: held.Name}
			if planned[name], err = preview.Plan(ctx, stage, time.Now(), byEntitlement[name]); err != nil {
				return nil, err
			}
		}
		plans[i], planned[name] = planned[name][0], planned[name][1:]
	}
	return plans, nil
}
