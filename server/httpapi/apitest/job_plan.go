package apitest

import (
	"context"

	"github.com/twine/twine/structs"
)

// PlanJobs implements httpapi.Plans, for a cluster that has no machines and none of the jobs.
func (*Backend) PlanJobs(_ context.Context, _ structs.Identity, jobs []structs.Job) ([]structs.JobPlan, error) {
	var plans []structs.JobPlan
	for _, job := range jobs {
		plans = append(plans, structs.JobPlan{
			JobID: job.ID(), Outcome: structs.OutcomeCreated, Version: 1, Changes: []structs.FieldChange{},
		})
	}
	return plans, nil
}
