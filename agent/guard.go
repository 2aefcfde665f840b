package agent

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twine/twine/agent/guard"
	"github.com/twine/twine/agent/mailbox"
	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/agent/sensors"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/structs"
)

// guarded is the supervisor's live runs as the guard sees them. It has a lock of its own, so that no eviction waits for a disk.
type guarded struct {
	// arrived rings when there is news of an opportunistic run.
	arrived chan struct{}

	mutex sync.Mutex
	live  map[reconcile.Key]guard.Run
}

func newGuarded() *guarded {
	return &guarded{arrived: make(chan struct{}, 1), live: map[reconcile.Key]guard.Run{}}
}

func (g *guarded) hear(update supervisor.Update) {
	g.mutex.Lock()
	defer g.mutex.Unlock()

	if update.Whole {
		clear(g.live)
	}
	for _, state := range update.Runs {
		run := runOf(state)
		if run.Exit != nil {
			delete(g.live, run.Key)
			continue
		}

		g.live[run.Key] = guard.Run{
			Key: run.Key, Request: run.Holding.Reserved.Slack().Add(run.Holding.Reclaimed),
			Opportunistic: run.Holding.Opportunistic(), Exclusive: run.Holding.Exclusive, Suspended: run.Suspended,
		}
		if run.Holding.Opportunistic() {
			mailbox.Ring(g.arrived)
		}
	}
	for _, key := range update.Forgotten {
		delete(g.live, reconcile.Key(key))
	}
}

// runs returns none unless one is opportunistic, so that the guard costs other machines nothing.
func (g *guarded) runs() []guard.Run {
	g.mutex.Lock()
	defer g.mutex.Unlock()

	runs := slices.Collect(maps.Values(g.live))
	if !slices.ContainsFunc(runs, func(run guard.Run) bool { return run.Opportunistic }) {
		return nil
	}
	return runs
}

// keepGuard is the guard's loop. It asks nothing of the servers.
func (l *loop) keepGuard(ctx context.Context) {
	var core guard.Guard
	for {
		var next <-chan time.Time
		if runs := l.guard.runs(); len(runs) > 0 {
			next = time.After(l.patrol(ctx, &core, runs))
		} else {
			core = guard.Guard{}
		}

		select {
		case <-ctx.Done():
			return
		case <-l.guard.arrived:
		case <-next:
		}
	}
}

// patrol takes one look, and returns how long the next may wait.
func (l *loop) patrol(ctx context.Context, core *guard.Guard, runs []guard.Run) time.Duration {
	look, err := l.look(ctx, runs)
	if err != nil {
		return guard.SlowestLook // The supervisor is away, and it alone could act.
	}

	orders := core.Step(time.Now(), look)
	for _, eviction := range orders.Evict {
		key := supervisor.Key(eviction.Key)
		if err := l.supervisor.Stop(ctx, key, structs.ExitEvicted, eviction.Message); err != nil && ctx.Err() == nil {
			l.config.Logger.Warn("cannot evict a run", "run", key.String(), "error", err)
		}
	}
	if orders.Changed {
		l.post(reconcile.Pressed{Runs: orders.Suspended})
	}
	return orders.Next
}

func (l *loop) look(ctx context.Context, runs []guard.Run) (guard.Look, error) {
	keys := make([]supervisor.Key, len(runs))
	for i, run := range runs {
		keys[i] = supervisor.Key(run.Key)
	}
	samples, err := l.supervisor.Sample(ctx, keys)
	if err != nil {
		return guard.Look{}, err
	}
	for i, sample := range samples {
		if sample != nil {
			runs[i].CPUTime, runs[i].Memory = sample.CPUTime, sample.Memory
		}
	}

	look := guard.Look{Runs: runs, Available: sensors.AvailableMemory()}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	look.Capacity = l.core.Capacity().Slack()
	return look, nil
}
