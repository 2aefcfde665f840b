package maintenance

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pace"
)

// maxSleep bounds the effect of a clock that is set while a timer runs, since a window is at a time of day.
const maxSleep = 10 * time.Second

// Loop advances root's windows.
type Loop struct {
	Store  *root.Store
	Log    fsm.Log
	Logger hclog.Logger
}

// Run commits steps for one term of root's leadership, until ctx ends.
func (l *Loop) Run(ctx context.Context, term uint64) {
	changed := make(chan struct{}, 1)
	l.Store.Watch(ctx, changed, fsm.Change{Topic: root.TopicWindow})

	for ctx.Err() == nil {
		pause := maxSleep
		if step, wake := Next(l.Store.State(), time.Now()); step != nil {
			if err := fsm.Commit(ctx, l.Log, fsm.Origin{Term: term}, step, nil); err != nil {
				l.Logger.Debug("a step of a maintenance window was not committed", "error", err)
			}
			pause = pace.RetryPause // One that was committed has signalled.
		} else if !wake.IsZero() {
			pause = min(pause, time.Until(wake))
		}

		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(pause):
		}
	}
}
