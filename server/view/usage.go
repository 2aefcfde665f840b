package view

import (
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/autoscale"
	"github.com/twine/twine/structs"
)

// leastObserved is how much usage a recommendation must rest on before a job's status shows it unasked.
const leastObserved = structs.Duration(time.Hour)

// UsageHistory returns what is stored of a job's usage.
func UsageHistory(entitlement *shard.Entitlement, job *shard.Job) structs.JobUsageHistory {
	history := structs.JobUsageHistory{
		UsageHistory: structs.UsageHistory{Periods: []structs.UsagePoint{}, Hours: []structs.UsagePoint{}, Days: []structs.UsagePoint{}},
		Name:         job.Name,
		Entitlement:  entitlement.Name,
		Requests:     job.Newest().Spec.Resources.Requests(),
		Submitted:    job.Newest().Submitted,
		Recommended:  autoscale.Recommend(entitlement, job),
	}
	if summary := entitlement.Summary(job.Name); summary != nil {
		history.UsageHistory = summary.History
	}
	return history
}

func (v *jobView) addSizing(status *structs.JobStatus) {
	if status.Spec.Autoscale != nil {
		status.Autoscale = &structs.AutoscaleStatus{Decisions: v.job.Autoscaling.Decisions}
		if v.job.Autoscaled() {
			*status.Autoscale = v.job.Autoscaling
		}
	}
	if better := autoscale.Recommend(v.entitlement, v.job); better != nil && better.Observed >= leastObserved {
		status.Recommended = better
	}
}
