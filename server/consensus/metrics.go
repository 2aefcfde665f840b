package consensus

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
)

type metrics struct {
	commitSeconds prometheus.Histogram
	leaderChanges prometheus.Counter
	requests      prometheus.Counter

	registerer prometheus.Registerer
	all        []prometheus.Collector
}

func newMetrics(g *Group) *metrics {
	labels := prometheus.Labels{"group": g.name}
	gauge := func(name, help string, value func() uint64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels},
			func() float64 { return float64(value()) })
	}

	m := &metrics{
		registerer: g.node.config.Registerer,
		commitSeconds: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:        "twine_raft_commit_seconds",
			Help:        "Time from a proposal reaching this server as leader to its being applied.",
			ConstLabels: labels,
			Buckets:     prometheus.ExponentialBuckets(0.0005, 2, 15),
		}),
		leaderChanges: prometheus.NewCounter(prometheus.CounterOpts{
			Name:        "twine_raft_leader_changes_total",
			Help:        "Times that this server has learnt of a new leader.",
			ConstLabels: labels,
		}),
		requests: prometheus.NewCounter(prometheus.CounterOpts{
			Name:        "twine_raft_requests_total",
			Help:        "Writes and reads for which this server has turned to the group's leader.",
			ConstLabels: labels,
		}),
	}

	m.all = []prometheus.Collector{
		m.commitSeconds,
		m.leaderChanges,
		m.requests,
		gauge("twine_raft_is_leader", "1 if this server leads the group, else 0.",
			func() uint64 { return min(leadingTerm(g.raft), 1) }),
		gauge("twine_raft_term", "This server's current term.",
			func() uint64 { return g.raft.CurrentTerm() }),
		gauge("twine_raft_applied_index", "Index of the newest command that this server has applied.",
			g.applier.machine.Applied),
	}
	return m
}

func (m *metrics) register() error {
	for _, collector := range m.all {
		if err := m.registerer.Register(collector); err != nil {
			return fmt.Errorf("register its metrics: %w", err)
		}
	}
	return nil
}

func (m *metrics) unregister() {
	for _, collector := range m.all {
		m.registerer.Unregister(collector)
	}
}
