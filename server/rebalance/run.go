package rebalance

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/handoff"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/power"
	"github.com/twine/twine/structs"
)

const (
	// roundInterval is the time between two looks at an owner that is being rebalanced, and restInterval at one that is not.
	roundInterval = 5 * time.Second
	restInterval  = 30 * time.Second
	// suggestInterval is the least between two events for one owner.
	suggestInterval = 10 * time.Minute
)

// Metrics are shared by a server's loops.
type Metrics struct {
	plans prometheus.Histogram
	moves *prometheus.CounterVec
	swaps *prometheus.CounterVec
}

// NewMetrics registers them.
func NewMetrics(registerer prometheus.Registerer) *Metrics {
	factory := promauto.With(registerer)
	m := &Metrics{
		plans: factory.NewHistogram(prometheus.HistogramOpts{Name: "twine_rebalance_plan_seconds", Help: "The time to make a plan."}),
		moves: factory.NewCounterVec(
			prometheus.CounterOpts{Name: "twine_rebalance_moves_total", Help: "Moves that were asked for."}, []string{"goal"}),
		swaps: factory.NewCounterVec(
			prometheus.CounterOpts{Name: "twine_rebalance_swaps_total", Help: "Swaps of machines that were begun."}, []string{"goal"}),
	}

	// Prometheus sees no rise in a counter that begins at 1.
	goals := []structs.RebalanceGoal{
		structs.GoalRoom, structs.GoalCPU, structs.GoalPower, structs.GoalNetwork,
		structs.GoalSpread, structs.GoalInterference, structs.GoalEmpty,
	}
	for _, goal := range goals {
		m.moves.WithLabelValues(string(goal))
		m.swaps.WithLabelValues(string(goal))
	}
	return m
}

// Loop plans for the owners of one shard that ask for it.
type Loop struct {
	Store   *shard.Store
	Log     fsm.Log
	Pool    *handoff.Pool
	Shards  power.Shards
	Power   *power.Service
	Metrics *Metrics
}

// SceneOf returns an owner's scene, with its machines' loads as root's leader knows them.
func SceneOf(ctx context.Context, pool *root.State, owner *shard.Entitlement, shards power.Shards, service *power.Service) Scene {
	scene := Scene{Root: pool, Owner: owner, Loads: map[string]Load{}}
	for id, load := range service.Loads(ctx, owner.Name) {
		scene.Loads[id] = Load(load)
	}

	scene.Partner = func(name string) (Scene, bool) {
		other := shards(name).Entitlement(name)
		if other == nil {
			return Scene{}, false
		}
		return SceneOf(ctx, pool, other, shards, service), true
	}
	return scene
}

// Run plans for one term of leadership, until ctx ends.
func (l *Loop) Run(ctx context.Context, term uint64) {
	due := map[string]time.Time{}
	for pace.Sleep(ctx, roundInterval) {
		next := map[string]time.Time{}
		for owner := range l.Store.State().Owners() {
			mode := owner.Spec.Rebalance
			if mode != structs.RebalanceAct && mode != structs.RebalanceSuggest {
				continue
			}
			key := owner.Name + " " + string(mode)
			if next[key] = due[key]; time.Now().After(due[key]) {
				next[key] = time.Now().Add(l.round(ctx, term, owner.Name))
			}
		}
		due = next
	}
}

// round returns how long the owner is then left alone.
func (l *Loop) round(ctx context.Context, term uint64, name string) time.Duration {
	pool, owner := l.Pool.Store.State(), l.Store.State().Entitlement(name)
	if owner == nil || pool.Entitlement(name) == nil || Reshuffled(pool, owner) {
		return 0
	}
	room := Slots(owner, time.Now())
	if room <= 0 {
		return 0
	}

	scene, began := SceneOf(ctx, pool, owner, l.Shards, l.Power), time.Now()
	plan := Make(scene)
	l.Metrics.plans.Observe(time.Since(began).Seconds())
	if len(plan.Moves)+len(plan.Swaps) == 0 {
		return restInterval
	}

	// What is not committed is planned again.
	if owner.Spec.Rebalance == structs.RebalanceSuggest {
		summary := fmt.Sprintf("moving %d of its tasks would bring this: %s", len(plan.Moves), plan.Gain)
		if len(plan.Swaps) > 0 {
			summary = fmt.Sprintf("swapping %d of its machines would bring this: %s", len(plan.Swaps), plan.Gain)
		}
		_ = fsm.Commit(ctx, l.Log, fsm.Origin{Term: term}, &shard.SuggestRebalance{Entitlement: name, Summary: summary}, nil)
		return suggestInterval
	}

	if len(plan.Swaps) > 0 {
		var begun bool
		if swap := plan.Swaps[0]; l.Pool.Commit(ctx, swap.Command(name), &begun) == nil && begun {
			l.Metrics.swaps.WithLabelValues(string(swap.Goal)).Inc()
		}
		return restInterval
	}

	moves := plan.Next(room)
	if len(moves) > 0 && fsm.Commit(ctx, l.Log, fsm.Origin{Term: term}, Wishes(moves), nil) == nil {
		for _, move := range moves {
			l.Metrics.moves.WithLabelValues(string(move.Goal)).Inc()
		}
	}
	return 0
}

// Reshuffled reports whether a version of the owner's profile is being rolled out. That moves every task and exchanges
// the machines, so a move that was planned meanwhile would wait out its time for a machine that can no longer be had.
func Reshuffled(pool *root.State, owner *shard.Entitlement) bool {
	profile := pool.Profile(owner.Spec.Profile)
	return profile != nil && profile.Rollout.State == structs.RolloutRunning && profile.Rolls()
}
