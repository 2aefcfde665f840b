package supervisor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/twine/twine/agent/mailbox"
)

// updateQueue holds the news that the agent has not taken yet: one entry a run at most.
type updateQueue struct {
	out  chan Update
	wake chan struct{}

	mu    sync.Mutex
	whole bool
	// changes has nil for a run that was forgotten.
	changes map[Key]*RunState
}

func newUpdateQueue() *updateQueue {
	return &updateQueue{out: make(chan Update), wake: make(chan struct{}, 1), changes: map[Key]*RunState{}}
}

func (q *updateQueue) reset(runs []RunState) {
	q.mu.Lock()
	defer q.mu.Unlock()

	q.whole = true
	clear(q.changes)
	for i := range runs {
		q.changes[runs[i].Key()] = &runs[i]
	}
	mailbox.Ring(q.wake)
}

func (q *updateQueue) change(key Key, state *RunState) {
	q.mu.Lock()
	defer q.mu.Unlock()

	q.changes[key] = state
	mailbox.Ring(q.wake)
}

func (q *updateQueue) take() (Update, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()

	update := Update{Whole: q.whole}
	for _, key := range slices.SortedFunc(maps.Keys(q.changes), compareKeys) {
		if state := q.changes[key]; state != nil {
			update.Runs = append(update.Runs, *state)
		} else if !q.whole {
			update.Forgotten = append(update.Forgotten, key)
		}
	}

	news := q.whole || len(q.changes) > 0
	q.whole = false
	clear(q.changes)
	return update, news
}

func (q *updateQueue) deliver(ctx context.Context) {
	defer close(q.out)

	for {
		select {
		case <-q.wake:
		case <-ctx.Done():
			return
		}

		if update, ok := q.take(); ok {
			select {
			case q.out <- update:
			case <-ctx.Done():
				return
			}
		}
	}
}

func compareKeys(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Task.Entitlement, b.Task.Entitlement), cmp.Compare(a.Task.Job, b.Task.Job),
		cmp.Compare(a.Task.Index, b.Task.Index), a.Run.Compare(b.Run))
}
