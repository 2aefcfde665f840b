package handoff

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
)

// setback is the pause after a command that was not committed.
const setback = 100 * time.Millisecond

// Loop runs the hand-off steps of one group, whose log it writes to.
type Loop struct {
	Root   *root.Store
	Log    fsm.Log
	Logger hclog.Logger
}

// Grant does root's part for one term of its leadership, until ctx ends.
func (l *Loop) Grant(ctx context.Context, term uint64) {
	changed := make(chan struct{}, 1)
	l.Root.Watch(ctx, changed, fsm.Change{Topic: broker.TopicMachine})

	l.run(ctx, changed, func() []byte {
		if grants := Grants(l.Root.State()); grants != nil {
			return fsm.Encode(fsm.Origin{Term: term}, grants)
		}
		return nil
	})
}

// Adopt does the named shard's part for one term of its leadership, until ctx ends.
func (l *Loop) Adopt(ctx context.Context, term uint64, name string, store *shard.Store) {
	feed, core := l.Root.Feed(ctx, Topics...), NewAdopter(name)

	l.run(ctx, feed.Ready, func() []byte {
		changes := feed.Take()
		state := l.Root.State()
		core.Notice(state, changes)

		if adopt := core.Next(state, store.State()); adopt != nil {
			return fsm.Encode(fsm.Origin{Term: term}, adopt)
		}
		return nil
	})
}

// run commits each entry that next gives, and waits for a change when it gives none.
func (l *Loop) run(ctx context.Context, changed <-chan struct{}, next func() []byte) {
	for ctx.Err() == nil {
		var retry <-chan time.Time

		if entry := next(); entry != nil {
			err := fsm.CommitEntry(ctx, l.Log, entry, nil)
			if err == nil {
				continue
			}
			l.Logger.Debug("a hand-off step was not committed", "error", err)
			retry = time.After(setback)
		}

		select {
		case <-ctx.Done():
		case <-changed:
		case <-retry:
		}
	}
}
