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

// ScheduleMetrics is a prometheus.Collector, from this server's copy of the state.
type ScheduleMetrics struct{ Frontend *Frontend }

var lastSuccessGauge = prometheus.NewDesc("twine_schedule_last_success_timestamp_seconds",
	"When a launch of a scheduled job that is not stopped last succeeded, or 0.", []string{"entitlement", "job_name"}, nil)

// Describe implements prometheus.Collector.
func (ScheduleMetrics) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- lastSuccessGauge
}

// Collect implements prometheus.Collector.
func (m ScheduleMetrics) Collect(metrics chan<- prometheus.Metric) {
	for _, e := range m.Frontend.entitlements() {
		for job := range e.Jobs() {
			if job.Newest().Spec.Schedule != nil && !job.Stopped {
				seconds := float64(max(0, job.Timetable.LastSuccess.Unix()))
				metrics <- prometheus.MustNewConstMetric(lastSuccessGauge, prometheus.GaugeValue, seconds, e.Name, job.Name)
			}
		}
	}
}
