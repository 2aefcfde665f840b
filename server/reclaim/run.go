package reclaim

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/usage"
)

// Metrics are shared by a server's loops.
type Metrics struct{ offers prometheus.Counter }

// NewMetrics registers them.
func NewMetrics(registerer prometheus.Registerer) *Metrics {
	return &Metrics{offers: promauto.With(registerer).NewCounter(prometheus.CounterOpts{
		Name: "twine_reclaim_offers_total", Help: "Changes to machines' offers that this server has logged as a leader.",
	})}
}

// Loop keeps the offers of one shard.
type Loop struct {
	Name    string
	Log     fsm.Log
	Usage   *usage.Service
	Metrics *Metrics
}

// Run works for one term of leadership, until ctx ends.
func (l *Loop) Run(ctx context.Context, term uint64) {
	var surveyor Surveyor
	for range pace.Every(ctx, peer.UsageInterval/2) {
		// Whatever fails is worked out again at the next tick.
		var commands []*shard.SetOffers
		_ = l.Usage.With(l.Name, func(state *shard.State, samples *usage.Tracker) {
			commands = surveyor.Survey(state, samples, time.Now())
		})
		for _, command := range commands {
			if fsm.Commit(ctx, l.Log, fsm.Origin{Term: term}, command, nil) == nil {
				l.Metrics.offers.Add(float64(len(command.Offers)))
			}
		}
	}
}
