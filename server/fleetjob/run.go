package fleetjob

import (
	"context"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/replica"
)

// Read returns the World as a server's replicas have it.
func Read(replicas *replica.Set) World {
	return World{
		Fleet: replicas.Fleet.Store.State(),
		Root:  replicas.Root.Store.State(),
		Verdict: func(record *broker.Machine) (down, leaving bool) {
			standing := replicas.Standing(record)
			return standing.Down(), standing.Restarting()
		},
		Held: func(record *broker.Machine) bool {
			machine := replicas.Standing(record).Held
			return machine != nil && machine.Held
		},
	}
}

// Loop runs a Mirror on root's leader.
type Loop struct {
	Replicas *replica.Set
	Logger   hclog.Logger
}

// Run works for one term of root's leadership, until ctx ends. It follows machines only while there are fleet jobs.
func (l *Loop) Run(ctx context.Context, term uint64) {
	changed := make(chan struct{}, 1)
	l.Replicas.Fleet.Store.Watch(ctx, changed, fsm.Change{Topic: shard.TopicJob})
	l.Replicas.Root.Store.Watch(ctx, changed, fsm.Change{Topic: root.TopicEntitlement})

	for ctx.Err() == nil {
		if w := Read(l.Replicas); w.Root.FleetJobs || HasJobs(w.Fleet) || len(departures(w)) > 0 {
			l.follow(ctx, term)
			continue
		}

		pace.Await(ctx, changed)
	}
}

// follow returns once there is no fleet job, and nothing is left of any, or when a shard comes or goes.
func (l *Loop) follow(ctx context.Context, term uint64) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	feeds := []*fsm.Feed{l.Replicas.Root.Store.Feed(ctx, RootTopics...), l.Replicas.Fleet.Store.Feed(ctx, FleetTopics...)}
	reshaped := make(chan struct{}, 1)
	l.Replicas.WatchShards(ctx, reshaped)
	go func() {
		pace.Await(ctx, reshaped)
		cancel()
	}()
	for _, held := range l.Replicas.Shards() {
		feeds = append(feeds, held.Store.Feed(ctx, ShardTopics...))
	}
	changed := anyReady(ctx, feeds)

	for core := new(Mirror); ctx.Err() == nil; {
		for _, feed := range feeds {
			core.Notice(feed.Take())
		}
		w := Read(l.Replicas)

		if steps := core.Next(w); !steps.Empty() {
			if err := l.commit(ctx, term, steps); err != nil {
				l.Logger.Debug("a step for the fleet jobs was not committed", "error", err)
				pace.Sleep(ctx, pace.RetryPause)
			}
		} else if w.Root.FleetJobs {
			pace.Await(ctx, changed)
		} else {
			return
		}
	}
}

func (l *Loop) commit(ctx context.Context, term uint64, steps Steps) error {
	for _, command := range steps.Fleet {
		if err := fsm.Commit(ctx, l.Replicas.Fleet, fsm.Origin{Term: term}, command, nil); err != nil {
			return err
		}
	}
	for _, command := range steps.Root {
		if err := fsm.Commit(ctx, l.Replicas.Root, fsm.Origin{Term: term}, command, nil); err != nil {
			return err
		}
	}
	return nil
}

func anyReady(ctx context.Context, feeds []*fsm.Feed) <-chan struct{} {
	ready := make(chan struct{}, 1)
	for _, feed := range feeds {
		go func() {
			for pace.Await(ctx, feed.Ready) {
				fsm.Signal(ready)
			}
		}()
	}
	return ready
}
