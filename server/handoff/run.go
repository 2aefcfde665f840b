package handoff

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
)

// rootTimeout bounds the wait for root, so that a shard goes on without it.
const rootTimeout = time.Second

// Pool is root, as a shard's leader reaches it.
type Pool struct {
	Store *root.Store
	Log   fsm.Log
	// Reachable says whether root seems to have a leader.
	Reachable func() bool
}

// Commit sends root a command. The shard's term means nothing there, so each command has preconditions of its own.
func (p *Pool) Commit(ctx context.Context, command root.Command, result any) error {
	ctx, cancel := context.WithTimeout(ctx, rootTimeout)
	defer cancel()
	return fsm.Commit(ctx, p.Log, fsm.Origin{}, command, result)
}

// Loop runs the hand-off steps of one shard.
type Loop struct {
	Name   string
	Store  *shard.Store
	Log    fsm.Log
	Pool   *Pool
	Logger hclog.Logger
}

// Run commits steps for one term of the shard's leadership, until ctx ends.
func (l *Loop) Run(ctx context.Context, term uint64) {
	rootFeed, shardFeed, core := l.Pool.Store.Feed(ctx, RootTopics...), l.Store.Feed(ctx, ShardTopics...), NewSteward(l.Name)

	for ctx.Err() == nil {
		ofRoot, ofShard := rootFeed.Take(), shardFeed.Take()
		pool, held := l.Pool.Store.State(), l.Store.State()
		core.Notice(pool, held, ofRoot, ofShard)

		step, owed := core.Next(pool, held, l.Pool.Reachable())
		if !step.None() {
			err := l.commit(ctx, term, core, step)
			if err == nil {
				continue
			}
			l.Logger.Debug("a hand-off step was not committed", "error", err)
		}

		var retry <-chan time.Time
		if owed || !step.None() {
			retry = time.After(pace.RetryPause)
		}
		select {
		case <-ctx.Done():
		case <-rootFeed.Ready:
		case <-shardFeed.Ready:
		case <-retry:
		}
	}
}

func (l *Loop) commit(ctx context.Context, term uint64, core *Steward, step Step) error {
	if step.Shard != nil {
		return fsm.Commit(ctx, l.Log, fsm.Origin{Term: term}, step.Shard, nil)
	}

	var sequence uint64
	err := l.Pool.Commit(ctx, step.Root, &sequence)
	core.Settled(sequence)
	return err
}
