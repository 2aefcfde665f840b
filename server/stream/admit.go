package stream

import (
	"context"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

const (
	// admitTimeout leaves the agent time to hear a refusal before it gives up on the stream.
	admitTimeout  = peer.StreamTimeout - time.Second
	describeRetry = 2 * time.Second
)

// admit decides whether the agent is the machine that it says it is. One that is
// where the record says needs no leader for that.
func (s *session) admit(ctx context.Context, hello *peer.Hello) error {
	if err := s.speaksFor(hello.Machine); err != nil {
		return err
	}
	if err := s.description.Validate(); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, admitTimeout)
	defer cancel()

	var record *broker.Machine
	err := s.Replicas.Root.Confirm(ctx, func() (err error) {
		record, err = s.record(s.Replicas.Root.Store.State())
		return err
	})
	if err == nil || record == nil || structs.CodeOf(err) == structs.CodeUnavailable {
		return err
	}

	// It is at another address. That is a move if the old one is silent, and otherwise a clone.
	present, askErr := s.Liveness.Present(ctx, record)
	if askErr != nil {
		return askErr
	}
	if present {
		return err
	}
	if err := s.register(ctx, record); err != nil {
		return err
	}
	return s.Replicas.Root.Sync(ctx)
}

// record returns root's record of the session's machine. With an error, it returns
// the record only if nothing but the address is wrong.
func (s *session) record(state *root.State) (*broker.Machine, error) {
	record := state.Machines.Get(s.machine)
	switch {
	case record == nil:
		return nil, structs.Errorf(structs.CodeNotFound,
			"the cluster has no record of this machine: empty the agent's data dir to join anew")

	case record.KeyID != s.conn.KeyID():
		return nil, structs.Errorf(structs.CodeForbidden,
			"the agent at %s has since joined as machine %s: empty this data dir, and join under another -name",
			record.Address, record.Name)

	case record.Address != s.description.Address:
		return record, structs.Errorf(structs.CodeConflict,
			"%s at %s has the identity of machine %s at %s, which is still running: "+
				"if its data dir was cloned, empty it to join as a new machine",
			s.description.Name, s.description.Address, record.Name, record.Address)
	}
	return record, nil
}

func (s *session) register(ctx context.Context, record *broker.Machine) error {
	command := &root.RegisterMachine{ID: record.ID, KeyID: record.KeyID, Revision: record.Revision, Description: s.description}
	return fsm.Commit(ctx, s.Replicas.Root, fsm.Origin{Time: time.Now()}, command, nil)
}

// describe keeps root's record in line with the agent's name and facts. The stream
// does not wait for that, so that tasks go on while root has no leader.
//
// Another server may still hold the stream of this agent's dead predecessor. So that
// the living agent has the last word, describe lasts as long as its stream, and
// replaces a record only if the agent has spoken since that record was read.
func (s *session) describe(ctx context.Context) {
	changed := make(chan struct{}, 1)
	s.Replicas.Root.Store.Watch(ctx, changed, fsm.Change{Topic: broker.TopicMachine, Name: s.machine})

	for saidHello, warned := true, false; ctx.Err() == nil; saidHello = false {
		record, err := s.record(s.Replicas.Root.Store.State())
		if err != nil {
			return
		}

		if record.Matches(s.description) {
			await(ctx, changed)
		} else if saidHello || s.awaitBeat(ctx) {
			if err := s.register(ctx, record); err != nil && ctx.Err() == nil && !warned {
				s.Logger.Warn("a machine's new name or facts cannot be stored yet",
					"machine", record.Name, "error", err)
				warned = true
			}
			await(ctx, time.After(describeRetry))
		}
	}
}

// awaitBeat reports whether a heartbeat comes after the call, and before the stream ends.
func (s *session) awaitBeat(ctx context.Context) bool {
	select {
	case <-s.beats:
	default:
	}
	return await(ctx, s.beats)
}

func await[T any](ctx context.Context, signal <-chan T) bool {
	select {
	case <-ctx.Done():
		return false
	case <-signal:
		return true
	}
}
