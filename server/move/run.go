package move

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

// Loop runs the moves of one shard.
type Loop struct {
	Store *shard.Store
	Log   fsm.Log
	// Replicas has the partners that are in other shards.
	Replicas *replica.Set
	Logger   hclog.Logger
}

// Run commits steps for one term of the shard's leadership, until ctx ends.
func (l *Loop) Run(ctx context.Context, term uint64) {
	var running sync.WaitGroup
	defer running.Wait()

	feed, crossing, crossed := l.Store.Feed(ctx, Topics...), map[structs.JobID]bool{}, make(chan structs.JobID)
	core := &Mover{Cross: func(id structs.JobID, partner string) {
		if crossing[id] {
			return
		}
		crossing[id] = true
		running.Go(func() {
			l.cross(ctx, term, id, partner)
			select {
			case crossed <- id:
			case <-ctx.Done():
			}
		})
	}}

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
			due = time.After(pace.RetryPause)
		} else {
			due = pace.Alarm(core.Wake())
		}

		select {
		case <-ctx.Done():
		case <-feed.Ready:
		case <-due:
		case id := <-crossed:
			delete(crossing, id)
		}
	}
}
