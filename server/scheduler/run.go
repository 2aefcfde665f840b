package scheduler

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
)

// setback is the pause after a plan of which nothing was committed, so that no
// disagreement with the shard can turn into a busy loop.
const setback = 50 * time.Millisecond

// Loop runs the scheduler of one shard.
type Loop struct {
	Store   *shard.Store
	Log     fsm.Log
	Metrics *Metrics
	Logger  hclog.Logger
}

// Run plans and commits for one term of leadership, until ctx ends.
func (l *Loop) Run(ctx context.Context, term uint64) {
	feed, core := l.Store.Feed(ctx, Topics...), New()

	for ctx.Err() == nil {
		changes := feed.Take()
		state, began := l.Store.State(), time.Now()
		core.Notice(state, changes)

		plan := core.Plan(state, began)
		if plan == nil {
			wait(ctx, feed.Ready, core.Wake())
			continue
		}

		l.Metrics.planning.Observe(time.Since(began).Seconds())
		core.Revisit(plan)
		kept := l.commit(ctx, term, plan)
		if kept < plan.Steps() {
			core.Setback()
		}
		if kept == 0 {
			wait(ctx, nil, time.Now().Add(setback))
		}
	}
}

// commit returns how many of the plan's steps are known to have been kept.
func (l *Loop) commit(ctx context.Context, term uint64, plan *shard.Plan) int {
	var result shard.PlanResult
	if err := fsm.Commit(ctx, l.Log, fsm.Origin{Term: term}, plan, &result); err != nil {
		l.Logger.Debug("a plan was not committed", "error", err)
		return 0
	}

	l.Metrics.placements.Add(float64(result.Placed))
	l.Metrics.operations.Add(float64(result.Started))
	l.Metrics.conflicts.Add(float64(plan.Steps() - result.Kept))
	return result.Kept
}

// wait returns at a signal, or at a time that is not zero.
func wait(ctx context.Context, signal <-chan struct{}, until time.Time) {
	var due <-chan time.Time
	if !until.IsZero() {
		due = time.After(time.Until(until))
	}

	select {
	case <-ctx.Done():
	case <-signal:
	case <-due:
	}
}

// Metrics counts the work of a server's schedulers.
type Metrics struct {
	planning                          prometheus.Histogram
	placements, operations, conflicts prometheus.Counter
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
	}
}
