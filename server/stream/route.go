package stream

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/replica"
)

// RouteRoot wakes the streams that root's changes concern, until ctx ends.
func (s *Service) RouteRoot(ctx context.Context) {
	shards := map[string]string{}

	follow(ctx, s.Replicas.Root.Store.Feed(ctx, broker.TopicMachine, root.TopicServers, root.TopicShards), func(changes fsm.Changes) {
		if changes.Everything || slices.Contains(changes.List, fsm.Change{Topic: root.TopicShards}) {
			shards = s.wakeMigrated(shards)
		}
		if slices.ContainsFunc(changes.List, func(change fsm.Change) bool { return change.Topic == root.TopicServers }) {
			s.wakeSessions()
		}
		if s.wake(namesIn(changes), false); changes.Everything {
			s.wake(maps.Keys(s.holders), false)
		}
	})
}

// RouteShard wakes the streams that a shard's changes concern, until ctx ends.
func (s *Service) RouteShard(ctx context.Context, held *replica.Shard) {
	s.routeStore(ctx, held.Store, false)
}

// RouteFleet wakes the streams that the changes of fleet jobs concern, until ctx ends.
func (s *Service) RouteFleet(ctx context.Context) { s.routeStore(ctx, s.Replicas.Fleet.Store, true) }

func (s *Service) routeStore(ctx context.Context, store *shard.Store, fleet bool) {
	follow(ctx, store.Feed(ctx, shard.TopicAssignments), func(changes fsm.Changes) {
		if s.wake(namesIn(changes), fleet); changes.Everything {
			for owner := range store.State().Owners() {
				s.wake(machinesOf(owner), fleet)
			}
		}
	})
}

func follow(ctx context.Context, feed *fsm.Feed, deliver func(fsm.Changes)) {
	for pace.Await(ctx, feed.Ready) {
		deliver(feed.Take())
	}
}

// wakeMigrated wakes the machines of each owner that is not in the shard that it was in, and returns where each is now.
func (s *Service) wakeMigrated(before map[string]string) map[string]string {
	shards := map[string]string{}
	for record := range s.Replicas.Root.Store.State().Entitlements() {
		shards[record.Name] = record.Shard
		if owner := s.Replicas.StateOf(record.Name).Entitlement(record.Name); before[record.Name] != record.Shard && owner != nil {
			s.wake(machinesOf(owner), false)
		}
	}
	return shards
}

// wake has the machines' sets sent. It holds the lock while it reads their ids.
func (s *Service) wake(machines iter.Seq[string], fleet bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	for id := range machines {
		if held := s.holders[id]; held != nil {
			held.outbox.touch(setID{id, fleet})
		}
	}
}

func (s *Service) wakeSessions() {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	for held := range s.sessions {
		held.outbox.touch()
	}
}

func namesIn(changes fsm.Changes) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, change := range changes.List {
			if !yield(change.Name) {
				return
			}
		}
	}
}

func machinesOf(owner *shard.Entitlement) iter.Seq[string] {
	return func(yield func(string) bool) {
		for machine := range owner.Machines() {
			if !yield(machine.ID) {
				return
			}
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
