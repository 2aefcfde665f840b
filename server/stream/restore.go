package stream

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
)

// postponeForHold looks at the sets again soon.
func (p *pusher) postponeForHold(changed map[setID]struct{}) error {
	if len(changed) > 0 {
		time.AfterFunc(syncRetry, func() { p.outbox.touch(slices.Collect(maps.Keys(changed))...) })
	}
	return p.sendHold()
}

// sendHold is what a stream gets in place of its sets while a restored cluster is held. It is sent again
// when the machine is no longer down, since the reports that came before that did not confirm its tasks.
func (p *pusher) sendHold() error {
	record := p.Replicas.Root.Store.State().Machines.Get(p.conn.Identity().ID)
	if record == nil {
		return nil
	}

	returns, standing := uint64(1), p.Replicas.Standing(record)
	if standing.Held != nil {
		returns += standing.Held.Comebacks
	}
	if standing.Fleet != nil {
		returns += standing.Fleet.Comebacks
	}
	if returns == p.heldAt {
		return nil
	}
	p.heldAt = returns
	return p.send(peer.ServerMessage{Hold: &peer.Hold{}})
}

// admitSinceSnapshot records a machine whose identity is newer than the snapshot that the cluster was restored from.
// The cluster's authority vouches for it. It does nothing for any other.
func (s *session) admitSinceSnapshot(ctx context.Context, id string) error {
	unknown := func(state *root.State) bool {
		if state.Cluster == nil || state.Cluster.Restored == nil || state.Machines.Removed(id) != nil {
			return false
		}
		// One that was installed again has another key. Only the hold, which ends with an operator's review, lets that in.
		record := state.Machines.Get(id)
		return record == nil || (state.Held() && record.KeyID != s.conn.KeyID() && record.Address == s.description.Address)
	}
	if !unknown(s.Replicas.Root.Store.State()) {
		return nil
	}
	if err := s.Replicas.Root.Sync(ctx); err != nil {
		return err
	}

	state := s.Replicas.Root.Store.State()
	if !unknown(state) {
		return nil
	}
	command := &root.RegisterMachine{ID: id, KeyID: s.conn.KeyID(), Description: s.description}
	if old := state.Machines.Get(id); old != nil {
		if present, err := s.Liveness.Present(ctx, old); err != nil || present {
			return err
		}
		command.Revision = old.Revision
	}

	if err := fsm.Commit(ctx, s.Replicas.Root, fsm.Origin{}, command, nil); err != nil {
		return err
	}
	return s.Replicas.Root.Sync(ctx)
}
