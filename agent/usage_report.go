package agent

import (
	"context"
	"time"

	"github.com/twine/twine/agent/scrape"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/api/peer"
)

// reportUsage tells the servers what every run uses, until ctx ends.
func (l *loop) reportUsage(ctx context.Context, machine string, scraper *scrape.Scraper) {
	var before map[supervisor.Key]*supervisor.Sample

	for ticks := time.Tick(peer.UsageInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}

		report := peer.UsageReport{Machine: machine}
		if report.Runs, before = l.measureRuns(ctx, before); len(report.Runs) > 0 {
			scraper.AddTo(ctx, report.Runs)
			l.stream.SendUsage(report)
		}
	}
}

// measureRuns returns what the runs have used since the samples before, and the samples of now.
func (l *loop) measureRuns(
	ctx context.Context, before map[supervisor.Key]*supervisor.Sample,
) (runs []peer.RunUsage, now map[supervisor.Key]*supervisor.Sample) {
	keys := l.load.keys()
	if len(keys) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, peer.UsageInterval)
	defer cancel()
	samples, err := l.supervisor.Measure(ctx, keys)
	if err != nil {
		return nil, nil // The servers hold still while they hear nothing.
	}

	now = make(map[supervisor.Key]*supervisor.Sample, len(keys))
	for i, key := range keys {
		now[key] = samples[i]
		if used := usageBetween(before[key], samples[i]); used != nil {
			runs = append(runs, peer.RunUsage{TaskRun: peer.TaskRun(key), Used: *used})
		}
	}
	return runs, now
}
