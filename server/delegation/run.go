package delegation

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
)

// Setback is the pause after a lapse that was not committed.
const Setback = 100 * time.Millisecond

// Loop runs the Watchdog of one shard.
type Loop struct {
	Store  *shard.Store
	Log    fsm.Log
	Logger hclog.Logger
}

// Run ends lapsed registrations for one term of leadership, until ctx ends.
func (l *Loop) Run(ctx context.Context, term uint64) {
	changed := make(chan struct{}, 1)
	l.Store.Watch(ctx, changed, fsm.Change{Topic: shard.TopicRegistration})

	var watchdog Watchdog
	for ctx.Err() == nil {
		var due <-chan time.Time
		if lapse, wake := watchdog.Next(l.Store.State(), time.Now()); lapse != nil {
			if err := fsm.Commit(ctx, l.Log, fsm.Origin{Term: term}, lapse, nil); err != nil {
				l.Logger.Debug("the lapse of a scheduler was not committed", "error", err)
			}
			due = time.After(Setback) // One that was committed has signalled.
		} else if !wake.IsZero() {
			due = time.After(time.Until(wake))
		}

		select {
		case <-ctx.Done():
		case <-changed:
		case <-due:
		}
	}
}
