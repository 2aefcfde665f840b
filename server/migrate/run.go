package migrate

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/replica"
)

// StepTimeout bounds the wait for a group that has no leader, so that the migration can be called off.
const StepTimeout = 5 * time.Second

// The changes after which a Courier must look again: those of root, and those of any shard.
var (
	RootChanges  = []fsm.Change{{Topic: root.TopicShards}}
	ShardChanges = []fsm.Change{{Topic: shard.TopicTransit}, {Topic: shard.TopicTerms}}
)

// Loop runs one shard's part in migrations.
type Loop struct {
	Name     string
	Replicas *replica.Set
	Logger   hclog.Logger
}

// Run commits steps for one term of the shard's leadership, until ctx ends. None needs the term: each has preconditions of its own.
func (l *Loop) Run(ctx context.Context, _ uint64) {
	changed, core := make(chan struct{}, 1), NewCourier(l.Name)
	l.Replicas.Root.Store.Watch(ctx, changed, RootChanges...)
	l.Replicas.WatchShards(ctx, changed, ShardChanges...)

	for ctx.Err() == nil && l.state(l.Name) != nil {
		step := core.Next(View{Root: l.Replicas.Root.Store.State(), Reachable: l.Replicas.Root.Leader() != "", Shard: l.state}, time.Now())
		if err := l.commit(ctx, step); err != nil {
			l.Logger.Debug("a step of a migration was not committed", "error", err)
		}

		var wake time.Time
		if !step.None() || core.Busy() {
			wake = time.Now().Add(pace.RetryPause) // In case no change shows that the step has been applied here.
		}
		pace.Wait(ctx, changed, wake)
	}
}

func (l *Loop) state(name string) *shard.State {
	if held := l.Replicas.Shard(name); held != nil {
		return held.Store.State()
	}
	return nil
}

func (l *Loop) commit(ctx context.Context, step Step) error {
	ctx, cancel := context.WithTimeout(ctx, StepTimeout)
	defer cancel()

	if step.Root != nil {
		return fsm.Commit(ctx, l.Replicas.Root, fsm.Origin{}, step.Root, nil)
	}
	if held := l.Replicas.Shard(step.Shard); held != nil {
		return fsm.Commit(ctx, held, fsm.Origin{}, step.Command, nil)
	}
	return nil
}
