package view

import (
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/autoscale"
	"github.com/twine/twine/structs"
)

// leastObserved is how much usage a recommendation must rest on before it is shown, unless the job would apply it sooner.
const leastObserved = structs.Duration(time.Hour)

// UsageHistory returns what is stored of a job's usage.
func UsageHistory(entitlement *shard.Entitlement, job *shard.Job) structs.JobUsageHistory {
	history := structs.JobUsageHistory{
		UsageHistory: structs.UsageHistory{Periods: []structs.UsagePoint{}, Hours: []structs.UsagePoint{}, Days: []structs.UsagePoint{}},
		Name:         job.Name,
		Entitlement:  entitlement.Name,
		Requests:     job.Newest().Spec.Resources.Requests(),
		Submitted:    job.Newest().FileRequests,
		Recommended:  recommendation(entitlement, job),
	}
	if summary := entitlement.Summary(job.Name); summary != nil {
		history.UsageHistory = summary.History
	}
	return history
}

func (v *jobView) addSizing(status *structs.JobStatus) {
	if status.Spec.Autoscale != nil {
		status.Autoscale = new(v.job.AutoscaleStatus())
	}
	status.Recommended = recommendation(v.entitlement, v.job)
}

func recommendation(entitlement *shard.Entitlement, job *shard.Job) *structs.Recommendation {
	least := leastObserved
	if rightsize := job.Newest().Spec.Rightsize; rightsize != nil {
		least = min(least, rightsize.Observe)
	}
	if better := autoscale.Recommend(entitlement, job); better != nil && better.Observed >= least {
		return better
	}
	return nil
}
