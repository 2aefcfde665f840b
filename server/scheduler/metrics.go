package scheduler

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics counts the work of a server's schedulers.
type Metrics struct {
	planning                                           prometheus.Histogram
	placements, operations, conflicts, grants, returns prometheus.Counter
}

// NewMetrics registers the scheduler's metrics.
func NewMetrics(registerer prometheus.Registerer) *Metrics {
	with := promauto.With(registerer)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}

	return &Metrics{
		planning: with.NewHistogram(prometheus.HistogramOpts{
			Name:    "twine_scheduler_plan_seconds",
			Help:    "Time taken to make one plan.",
			Buckets: prometheus.ExponentialBuckets(0.0001, 4, 9),
		}),
		placements: counter("twine_scheduler_placements_total", "Tasks that were placed on a machine."),
		operations: counter("twine_scheduler_operations_total", "Operations that passed the gate."),
		conflicts:  counter("twine_scheduler_conflicts_total", "Planned steps that no longer held when committed."),
		grants:     counter("twine_scheduler_machines_granted_total", "Free machines that were granted for tasks."),
		returns:    counter("twine_scheduler_machines_released_total", "Machines that were given back, idle or recalled."),
	}
}
