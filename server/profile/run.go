package profile

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pace"
)

// restFactor keeps the loop, whose census grows with the fleet, to a twentieth of a core.
const restFactor = 20

// Topics are the changes of root that may call for a step.
var Topics = []fsm.Topic{root.TopicProfile, root.TopicEntitlement, broker.TopicMachine}

// Loop steers root's profiles.
type Loop struct {
	Store  *root.Store
	Log    fsm.Log
	Logger hclog.Logger
}

// Run commits steps for one term of root's leadership, until ctx ends.
func (l *Loop) Run(ctx context.Context, term uint64) {
	feed := l.Store.Feed(ctx, Topics...)

	for ctx.Err() == nil {
		feed.Take()
		began := time.Now()
		step, wake := Next(l.Store.State(), began)
		rest := time.After(restFactor * time.Since(began))

		if step != nil {
			if err := fsm.Commit(ctx, l.Log, fsm.Origin{Term: term}, step, nil); err != nil {
				l.Logger.Debug("a step of a profile's rollout was not committed", "error", err)
			}
			wake = time.Now().Add(pace.RetryPause)
		}

		pace.Wait(ctx, feed.Ready, wake)
		pace.Await(ctx, rest)
	}
}
