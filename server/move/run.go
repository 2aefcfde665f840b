package move

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
)

// Setback is the pause after a step that was not committed.
const Setback = 100 * time.Millisecond

// Loop runs the moves of one shard.
type Loop struct {
	Store  *shard.Store
	Log    fsm.Log
	Logger hclog.Logger
}

// Run commits steps for one term of the shard's leadership, until ctx ends.
func (l *Loop) Run(ctx context.Context, term uint64) {
	feed, core := l.Store.Feed(ctx, Topics...), &Mover{}

	for ctx.Err() == nil {
		changes := feed.Take()
		state := l.Store.State()
		core.Notice(state, changes)

		var due <-chan time.Time
		if step := core.Next(state, time.Now()); step != nil {
			err := fsm.Commit(ctx, l.Log, fsm.Origin{Term: term}, step, nil)
			if err == nil {
				continue
			}
			l.Logger.Debug("a step of a move was not committed", "step", step.Kind(), "error", err)
			due = time.After(Setback)
		} else if wake := core.Wake(); !wake.IsZero() {
			due = time.After(time.Until(wake))
		}

		select {
		case <-ctx.Done():
		case <-feed.Ready:
		case <-due:
		}
	}
}
