package dispatcher

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/structs"
)

const shownBatches = 100

func (d *dispatcher) status() structs.QueueStatus {
	d.mutex.Lock()
	defer d.mutex.Unlock()

	now := time.Now()
	status := structs.QueueStatus{Spec: *d.spec, Items: d.counts, Warnings: d.warnings(now)}
	for _, p := range d.pools() {
		shown := structs.QueuePool{Job: p.job.Name, Opportunistic: p == d.opportunistic, Wanted: p.scaler.Asked, Users: p.Users()}
		shown.Workers, shown.Waiting, shown.Running = p.Counts()
		if p.forecast != nil {
			if wait, known := p.forecast.Wait(); known {
				shown.ExpectedWait = new(structs.Duration(wait.Round(time.Millisecond)))
			}
		}
		status.Pools = append(status.Pools, shown)
	}

	var open []*batch
	for _, b := range d.batches {
		if b.Items.Open() > 0 {
			open = append(open, b)
		}
	}
	slices.SortFunc(open, byUrgency)
	for _, b := range open[:min(len(open), shownBatches)] {
		status.Batches = append(status.Batches, b.view(now))
	}
	return status
}

func byUrgency(a, b *batch) int {
	if a.Deadline.IsZero() != b.Deadline.IsZero() {
		return b.Deadline.Compare(a.Deadline)
	}
	return cmp.Or(a.Deadline.Compare(b.Deadline), a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.Name, b.Name))
}

func (d *dispatcher) warnings(now time.Time) (warnings []string) {
	for _, p := range d.pools() {
		if p.trouble != "" {
			warnings = append(warnings, fmt.Sprintf("job %s is not being scaled: %s", p.job, p.trouble))
		}
		if missing := p.scaler.Missing(now); missing > 0 {
			warnings = append(warnings, fmt.Sprintf("workers that have not come: %d of %d; see `twine job explain %s`",
				missing, p.scaler.Asked, p.job))
		}
	}

	for _, w := range d.workers {
		if w.lacks != "" {
			warnings = append(warnings, "some workers run items "+w.lacks)
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}
