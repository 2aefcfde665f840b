package apitest

import (
	"context"
	"time"

	"github.com/twine/twine/structs"
)

var usedAt = time.Date(2030, time.January, 5, 10, 0, 0, 0, time.UTC)

// UsageHistory implements httpapi.Loads. Every job has had two tasks for five minutes, which used a quarter of what they asked for.
func (b *Backend) UsageHistory(id structs.JobID) (structs.JobUsageHistory, error) {
	point := structs.UsagePoint{
		Start: usedAt, Seconds: 300, TaskSeconds: 600, CPU: 250, PeakCPU: 260, Memory: 512 * structs.MiB, PeakMemory: 512 * structs.MiB,
	}
	return structs.JobUsageHistory{
		UsageHistory: structs.UsageHistory{}.With(point), Name: id.Name, Entitlement: id.Entitlement,
		Requests: structs.Requests{CPU: structs.Core, Memory: 2 * structs.GiB},
		Recommended: &structs.Recommendation{
			Requests: structs.Requests{CPU: 300, Memory: 640 * structs.MiB}, Reason: "it uses little",
			Observed: structs.Duration(structs.UsagePeriod),
		},
	}, b.checkJob(id)
}

// WatchUsageHistory implements httpapi.Loads.
func (b *Backend) WatchUsageHistory(ctx context.Context, id structs.JobID) <-chan struct{} {
	return b.WatchJob(ctx, id)
}

// LoadHistory implements httpapi.Loads. Every job has grown once.
func (b *Backend) LoadHistory(_ context.Context, id structs.JobID) (structs.LoadHistory, error) {
	past := []structs.LoadPoint{{Time: usedAt, Value: 1}}
	return structs.LoadHistory{
		AutoscaleStatus: structs.AutoscaleStatus{Decisions: []structs.ScaleDecision{{Time: usedAt, From: 1, To: 2, Reason: "it was busy"}}},
		Name:            id.Name, Entitlement: id.Entitlement, Counts: past,
		Signals: []structs.Signal{{Name: structs.SignalCPU, PerTask: 0.6, Load: new(1.1), Past: past, Expected: []structs.LoadPoint{}}},
	}, b.checkJob(id)
}

// PostMetric implements httpapi.Loads. Every job has every metric.
func (b *Backend) PostMetric(_ context.Context, id structs.JobID, _ string, _ float64) error {
	return b.checkJob(id)
}

func (b *Backend) checkJob(id structs.JobID) error {
	if !Look(b, func(s *State) bool { return s.Jobs[id] != nil }) {
		return jobNotFound(id)
	}
	return nil
}
