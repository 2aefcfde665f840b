package agent

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/twine/twine/agent/power"
	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/agent/supervisor"
)

// load is the supervisor's runs as the governor sees them. It has a lock of its own, so that no cap waits for the reconciler.
type load struct {
	supervisor *supervisor.Client

	mutex sync.Mutex
	live  map[supervisor.Key]power.Run
}

func newLoad(client *supervisor.Client) *load {
	return &load{supervisor: client, live: map[supervisor.Key]power.Run{}}
}

func (l *load) hear(update supervisor.Update) {
	l.mutex.Lock()
	defer l.mutex.Unlock()

	if update.Whole {
		clear(l.live)
	}
	for _, state := range update.Runs {
		if key := state.Key(); state.Exit == nil {
			l.live[key] = power.Run{Key: key, Reserved: runOf(state).Holding.Reserved, StartedAt: state.StartedAt}
		} else {
			delete(l.live, key)
		}
	}
	for _, key := range update.Forgotten {
		delete(l.live, key)
	}
}

// keys returns, in order, those of the runs that have not ended.
func (l *load) keys() []supervisor.Key {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.SortedFunc(maps.Keys(l.live), compareKeys)
}

func compareKeys(a, b supervisor.Key) int { return reconcile.Key(a).Compare(reconcile.Key(b)) }

func (l *load) Runs(ctx context.Context) ([]power.Run, error) {
	l.mutex.Lock()
	live := maps.Clone(l.live)
	l.mutex.Unlock()

	if len(live) == 0 {
		return nil, nil
	}
	keys := slices.SortedFunc(maps.Keys(live), compareKeys)
	samples, err := l.supervisor.Sample(ctx, keys)
	if err != nil {
		return nil, err
	}

	var runs []power.Run
	for i, key := range keys {
		if run := live[key]; samples[i] != nil {
			run.Sample = *samples[i]
			runs = append(runs, run)
		}
	}
	return runs, nil
}

func (l *load) Cap(ctx context.Context, caps []supervisor.Cap) error {
	return l.supervisor.Cap(ctx, caps)
}

func (l *load) CannotCap() string {
	if info := l.supervisor.Info(); info.Cgroups == "" {
		return "there are no cgroups: " + info.NoCgroupsReason
	}
	return ""
}
