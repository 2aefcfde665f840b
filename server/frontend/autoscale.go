package frontend

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/autoscale"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// UsageHistory returns what is stored of a job's usage.
func (f *Frontend) UsageHistory(id structs.JobID) (structs.JobUsageHistory, error) {
	member, job, err := f.job(id)
	if err != nil {
		return structs.JobUsageHistory{}, err
	}
	return view.UsageHistory(member, job), nil
}

// WatchUsageHistory signals when that may have changed.
func (f *Frontend) WatchUsageHistory(ctx context.Context, id structs.JobID) <-chan struct{} {
	return f.watch(ctx, nil,
		fsm.Change{Topic: shard.TopicJob, Entitlement: id.Entitlement, Name: id.Name},
		fsm.Change{Topic: shard.TopicSummary, Entitlement: id.Entitlement, Name: id.Name})
}

// LoadHistory returns an autoscaled job's load. With no leader to ask, it has only the past.
func (f *Frontend) LoadHistory(ctx context.Context, id structs.JobID) (structs.LoadHistory, error) {
	member, job, err := f.autoscaled(id)
	if err != nil {
		return structs.LoadHistory{}, err
	}

	readings, err := f.Autoscale.Readings(ctx, id)
	if err != nil || len(readings) == 0 {
		readings = autoscale.Targets(job)
		for i := range readings {
			readings[i].Problem = "the leader of its shard has not answered"
		}
	}
	return autoscale.History(f.poolOf(member), member, job, readings, time.Now()), nil
}

// PostMetric takes the value of one of a job's metrics.
func (f *Frontend) PostMetric(ctx context.Context, id structs.JobID, name string, value float64) error {
	// A server that lags would refuse a metric which has just been added.
	if f.checkPosted(id, name) != nil {
		f.Sync(ctx, id.Entitlement, id.Name)
	}
	if err := f.checkPosted(id, name); err != nil {
		return err
	}
	return f.Usage.Post(ctx, id, name, value)
}

func (f *Frontend) checkPosted(id structs.JobID, name string) error {
	_, job, err := f.autoscaled(id)
	if err != nil {
		return err
	}

	spec := job.Newest().Spec.Autoscale
	switch metric := spec.Metric(name); {
	case metric == nil:
		var names []string
		for _, other := range spec.Metrics {
			names = append(names, other.Name)
		}
		return structs.Errorf(structs.CodeNotFound, "job %s has no metric %.64q in its autoscale block%s",
			id, name, structs.DidYouMean(name, names))
	case !metric.Posted():
		return structs.Errorf(structs.CodeConflict, "the metric %s of job %s has a port, so it is read from the tasks and not posted", name, id)
	}
	return nil
}

func (f *Frontend) autoscaled(id structs.JobID) (*shard.Entitlement, *shard.Job, error) {
	member, job, err := f.job(id)
	if err == nil && job.Newest().Spec.Autoscale == nil {
		err = structs.Errorf(structs.CodeConflict, "job %s has no autoscale block", id)
	}
	return member, job, err
}

var holdingGauge = prometheus.NewDesc("twine_autoscale_holding",
	"1 while the count of an autoscaled job does not follow its load.", []string{"entitlement", "job_name"}, nil)

func (f *Frontend) collectAutoscaling(out samples) {
	for _, e := range f.entitlements() {
		for job := range e.Jobs() {
			if job.Autoscaled() {
				holding := float64(min(1, len(job.Autoscaling.Holding)))
				out.gauge(holdingGauge, holding, e.Name, job.Name)
			}
		}
	}
}
