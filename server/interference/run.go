package interference

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/usage"
	"github.com/twine/twine/structs"
)

// maxChanges keeps a log entry small, and its events from pushing all others out of the history.
const maxChanges = 100

var changeLabels = map[bool]string{true: "gained", false: "lost"}

// Metrics are shared by a server's loops.
type Metrics struct{ changes *prometheus.CounterVec }

// NewMetrics registers them.
func NewMetrics(registerer prometheus.Registerer) *Metrics {
	options := prometheus.CounterOpts{Name: "twine_trait_inferences_total", Help: "Inferred traits that jobs have gained and lost."}
	m := &Metrics{changes: promauto.With(registerer).NewCounterVec(options, []string{"trait", "change"})}

	// Prometheus sees no rise in a counter that begins at 1.
	for _, trait := range inferable {
		for _, change := range changeLabels {
			m.changes.WithLabelValues(string(trait), change)
		}
	}
	return m
}

// Usage lends out what a group's leader has heard. It is a *usage.Service.
type Usage interface {
	With(group string, use func(*shard.State, *usage.Tracker)) error
}

// Loop infers the traits of one shard's jobs.
type Loop struct {
	Name    string
	Log     fsm.Log
	Usage   Usage
	Metrics *Metrics
}

// Run judges for one term of leadership, until ctx ends.
func (l *Loop) Run(ctx context.Context, term uint64) {
	var judge Judge
	for range pace.Every(ctx, RoundInterval) {
		// What a round cannot read or commit, the next one does.
		var changes []shard.TraitChange
		_ = l.Usage.With(l.Name, func(state *shard.State, tracker *usage.Tracker) { changes = judge.Round(state, samplesOf(tracker)) })
		changes = changes[:min(len(changes), maxChanges)]
		if len(changes) == 0 || fsm.Commit(ctx, l.Log, fsm.Origin{Term: term}, &shard.InferTraits{Changes: changes}, nil) != nil {
			continue
		}

		for _, change := range changes {
			l.Metrics.changes.WithLabelValues(string(change.Trait), changeLabels[change.Holds]).Inc()
		}
	}
}

func samplesOf(tracker *usage.Tracker) Samples {
	now := time.Now()
	return func(ref structs.TaskID, task *shard.Task) (structs.Usage, bool) {
		sample, current := tracker.Sample(ref, task, now)
		return sample.Used, current
	}
}
