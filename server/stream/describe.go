package stream

import (
	"context"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/server/pace"
)

const describeRetry = 2 * time.Second

// describe keeps root's record in line with the agent's name and facts. The stream
// does not wait for that, so that tasks go on while root has no leader.
//
// Another server may still hold the stream of this agent's dead predecessor. So that
// the living agent has the last word, describe lasts as long as its stream, and
// replaces a record only if the agent has spoken since that record was read.
func (s *session) describe(ctx context.Context) {
	id, changed := s.conn.Identity().ID, make(chan struct{}, 1)
	s.Replicas.Root.Store.Watch(ctx, changed, fsm.Change{Topic: broker.TopicMachine, Name: id})

	for saidHello, warned := true, false; ctx.Err() == nil; saidHello = false {
		record, err := s.record(s.Replicas.Root.Store.State(), id)
		if err != nil {
			return
		}

		if record.Matches(s.description) {
			pace.Await(ctx, changed)
		} else if saidHello || s.awaitBeat(ctx) {
			if err := s.register(ctx, record); err != nil && ctx.Err() == nil && !warned {
				s.Logger.Warn("a machine's new name or facts cannot be stored yet", "machine", record.Name, "error", err)
				warned = true
			}
			pace.Sleep(ctx, describeRetry)
		}
	}
}

// awaitBeat reports whether a heartbeat comes after the call, and before the stream ends.
func (s *session) awaitBeat(ctx context.Context) bool {
	select {
	case <-s.beats:
	default:
	}
	return pace.Await(ctx, s.beats)
}
