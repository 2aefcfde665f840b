package delegation

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
)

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
		lapse, wake := watchdog.Next(l.Store.State(), time.Now())
		if lapse != nil {
			if err := fsm.Commit(ctx, l.Log, fsm.Origin{Term: term}, lapse, nil); err != nil {
				l.Logger.Debug("the lapse of a scheduler was not committed", "error", err)
			}
			wake = time.Now().Add(pace.RetryPause) // One that was committed has signalled.
		}
		pace.Wait(ctx, changed, wake)
	}
}
