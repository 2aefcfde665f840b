package frontend

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/server/delegation"
	"github.com/twine/twine/structs"
)

const (
	// linesPerWrite bounds what a scheduler's stream buffers.
	linesPerWrite = 1000
	// After each change a stream rests for as long as that took, and for copyRest at least, so that changes are sent together.
	copyRest = 2 * time.Millisecond
)

// SchedulerState emits all that a scheduler with the scope may see, and with follow each change to it until ctx ends.
func (f *Frontend) SchedulerState(
	ctx context.Context, id structs.SchedulerID, scope structs.Scope, follow bool, emit func([]structs.SchedulerUpdate) error,
) error {
	if _, err := f.Replicas.ShardOf(id.Entitlement); err != nil {
		return err
	}
	f.Replicas.Await(ctx, id.Entitlement)

	out := &stateStream{Frontend: f, id: id, scope: scope, copier: delegation.NewCopier(id, scope), emit: emit}
	if !follow {
		out.copier.NoticeUse(out.measure(ctx))
		return out.send()
	}
	for ctx.Err() == nil {
		if err := out.follow(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

type stateStream struct {
	*Frontend
	id     structs.SchedulerID
	scope  structs.Scope
	copier *delegation.Copier
	emit   func([]structs.SchedulerUpdate) error
}

// follow sends changes until ctx ends, or a shard is opened or closed.
func (s *stateStream) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	changed := make(chan struct{}, 1)
	s.Replicas.WatchShards(ctx, changed)

	shards, ofRoot := s.Replicas.Shards(), s.Replicas.Root.Store.Feed(ctx, delegation.RootTopics...)
	go relay(ctx, ofRoot, changed)
	feeds := make([]*fsm.Feed, len(shards))
	for i, held := range shards {
		feeds[i] = held.Store.Feed(ctx, delegation.ShardTopics...)
		go relay(ctx, feeds[i], changed)
	}

	var use atomic.Pointer[map[string]structs.Resources]
	go s.followUse(ctx, &use, changed)

	for ctx.Err() == nil && slices.Equal(shards, s.Replicas.Shards()) {
		began := time.Now()
		if measured := use.Swap(nil); measured != nil {
			s.copier.NoticeUse(*measured)
		}
		s.copier.NoticeRoot(ofRoot.Take())
		for _, feed := range feeds {
			s.copier.NoticeShard(feed.Take())
		}
		if err := s.send(); err != nil {
			return err
		}
		s.rest(ctx, changed, max(copyRest, time.Since(began)))
	}
	return nil
}

// followUse asks the shards' leaders apart from the stream, so that one which hangs delays no change.
func (s *stateStream) followUse(ctx context.Context, use *atomic.Pointer[map[string]structs.Resources], changed chan<- struct{}) {
	for tick := time.Tick(peer.UsageInterval); ; {
		use.Store(new(s.measure(ctx)))
		fsm.Signal(changed)

		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// measure returns what the machines that the scheduler may see use. It leaves out those of a shard that does not answer.
func (s *stateStream) measure(ctx context.Context) map[string]structs.Resources {
	use, pool, own := map[string]structs.Resources{}, s.Replicas.Root.Store.State(), s.ownerOf(s.id.Entitlement)
	for record := range pool.Entitlements() {
		if (record.Name == own || s.scope.Covers(record.Name)) && pool.Machines.Involve(record.Name) {
			machines, _ := s.Usage.Machines(ctx, record.Name)
			maps.Copy(use, machines)
		}
	}
	return use
}

func relay(ctx context.Context, feed *fsm.Feed, changed chan<- struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-feed.Ready:
			fsm.Signal(changed)
		}
	}
}

// rest returns once there may be something to send, but no sooner than after least.
func (s *stateStream) rest(ctx context.Context, changed <-chan struct{}, least time.Duration) {
	rested := time.After(min(least, time.Second))

	var due <-chan time.Time
	if wake := s.copier.Wake(); !wake.IsZero() {
		due = time.After(time.Until(wake))
	}
	select {
	case <-ctx.Done():
		return
	case <-changed:
	case <-due:
	}
	<-rested
}

func (s *stateStream) send() error {
	if _, err := s.Replicas.ShardOf(s.id.Entitlement); err != nil {
		return err
	}

	var lines []structs.SchedulerUpdate
	var err error
	scene := delegation.Scene{Pool: s.Replicas.Root.Store.State(), StateOf: s.Replicas.StateOf, Now: time.Now()}

	s.copier.Next(scene, func(line structs.SchedulerUpdate) {
		if err != nil {
			return
		}
		if lines = append(lines, line); len(lines) == linesPerWrite || line.End != nil {
			err, lines = s.emit(lines), lines[:0]
		}
	})
	return err
}
