package frontend

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// LaunchJob runs a scheduled job now.
func (f *Frontend) LaunchJob(ctx context.Context, key string, id structs.JobID) (structs.JobChange, error) {
	return f.change(ctx, key, id, &shard.LaunchJob{Job: id}, nil)
}

var lastSuccessGauge = prometheus.NewDesc("twine_schedule_last_success_timestamp_seconds",
	"When a launch of a scheduled job that is not stopped last succeeded, or 0.", []string{"entitlement", "job_name"}, nil)

func (f *Frontend) collectSchedules(out samples) {
	for _, e := range f.entitlements() {
		for job := range e.Jobs() {
			if job.Newest().Spec.Schedule != nil && !job.Stopped {
				seconds := float64(max(0, job.Timetable.LastSuccess.Unix()))
				out.gauge(lastSuccessGauge, seconds, e.Name, job.Name)
			}
		}
	}
}
