package stream

import (
	"context"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/replica"
)

// RouteRoot wakes the streams that root's changes concern, until ctx ends.
func (s *Service) RouteRoot(ctx context.Context) {
	s.route(ctx, s.Replicas.Root.Store.Feed(ctx, broker.TopicMachine, root.TopicServers, root.TopicShards), false)
}

// RouteShard wakes the streams that a shard's changes concern, until ctx ends.
func (s *Service) RouteShard(ctx context.Context, held *replica.Shard) {
	s.route(ctx, held.Store.Feed(ctx, shard.TopicAssignments), false)
}

// RouteFleet wakes the streams that the changes of fleet jobs concern, until ctx ends.
func (s *Service) RouteFleet(ctx context.Context) {
	s.route(ctx, s.Replicas.Fleet.Store.Feed(ctx, shard.TopicAssignments), true)
}

func (s *Service) route(ctx context.Context, feed *fsm.Feed, fleet bool) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-feed.Ready:
			s.deliver(feed.Take(), fleet)
		}
	}
}

func (s *Service) deliver(changes fsm.Changes, fleet bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	// Which shard a machine's set comes from may have changed.
	if changes.Everything || slices.Contains(changes.List, fsm.Change{Topic: root.TopicShards}) {
		for id, held := range s.holders {
			held.outbox.touch(setID{id, fleet})
		}
	}

	for _, change := range changes.List {
		if change.Topic == root.TopicServers {
			for held := range s.sessions {
				held.outbox.touch()
			}
		} else if held := s.holders[change.Name]; held != nil {
			held.outbox.touch(setID{change.Name, fleet})
		}
	}
}

// open lists the session, and returns the function that forgets it with its machines.
func (s *session) open() (forget func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.sessions[s] = struct{}{}

	return func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()

		delete(s.sessions, s)
		for _, id := range s.machines {
			if s.holders[id] == s {
				delete(s.holders, id)
			}
		}
	}
}

// hold makes the session the one stream, on this server, that speaks for the machines.
func (s *session) hold(ids ...string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	var sets []setID
	for _, id := range ids {
		sets = append(sets, setID{id, false}, setID{id, true})
		old := s.holders[id]
		if old == s {
			continue
		}
		if old != nil {
			old.end()
		}
		s.holders[id], s.machines = s, append(s.machines, id)
	}
	s.outbox.touch(sets...)
}

func (s *Service) holder(machine string) *session {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.holders[machine]
}

// Shed ends the streams of a group's machines, so that their agents try another server.
func (s *Service) Shed(group string) {
	state := s.Replicas.Root.Store.State()

	s.mutex.Lock()
	defer s.mutex.Unlock()

	shed := 0
	for id, held := range s.holders {
		if state.GroupOf(state.Machines.Get(id)) == group {
			held.end()
			shed++
		}
	}
	if shed > 0 {
		s.shedWarning.Do(func() {
			s.Logger.Warn("no leader can be reached, so agents are sent to other servers", "group", group, "machines", shed)
		})
	}
}
