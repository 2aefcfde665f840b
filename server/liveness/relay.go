package liveness

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/replica"
)

const (
	relayInterval = 250 * time.Millisecond
	// A server that cannot reach a leader sheds its streams this often. It cannot be more
	// patient with agents that come back, since it cannot tell them from newcomers whose
	// machines a leader is about to declare down.
	shedAfter = 3 * time.Second
	// maxNamed is the most machines that a beat is relayed for by their ids. A larger fleet's goes to every group, by its key.
	maxNamed = 100
)

// news is the latest word on a machine. Its own beat outweighs what others say of it.
type news int

const (
	vouched news = iota + 1
	suspected
	alive
	// fleetAlive is said of a simulated fleet's key.
	fleetAlive
)

// Beat queues a heartbeat of the stream that speaks for the machines, for the leaders concerned.
func (s *Service) Beat(ids []string, heartbeat peer.Heartbeat) {
	state := s.replicas.Root.Store.State()
	known := slices.IndexFunc(ids, func(id string) bool { return state.Machines.Get(id) != nil })
	if known < 0 {
		return
	}
	speaker := state.Machines.Get(ids[known])

	s.mutex.Lock()
	defer s.mutex.Unlock()

	if len(ids) > maxNamed {
		s.queue(root.Group, speaker.KeyID, fleetAlive)
		for record := range state.Shards() {
			s.queue(record.Name, speaker.KeyID, fleetAlive)
		}
		return
	}

	queue := func(ids []string, what news) {
		for _, id := range ids {
			// An agent can know only of the machines in its own pool.
			if machine := state.Machines.Get(id); machine != nil && machine.GossipPool == speaker.GossipPool {
				s.queue(state.GroupOf(machine), id, what)
			}
		}
	}
	queue(ids, alive)
	queue(heartbeat.Vouches[:min(len(heartbeat.Vouches), peer.MaxGossipNames)], vouched)
	queue(heartbeat.Suspects[:min(len(heartbeat.Suspects), peer.MaxGossipNames)], suspected)
}

func (s *Service) queue(group, of string, what news) {
	if s.unsent[group] == nil {
		s.unsent[group] = map[string]news{}
	}
	s.unsent[group][of] = max(s.unsent[group][of], what)
}

func (s *Service) takeUnsent(group string) (beats Beats, some bool) {
	s.mutex.Lock()
	unsent := s.unsent[group]
	delete(s.unsent, group)
	s.mutex.Unlock()

	lists := map[news]*[]string{alive: &beats.Alive, vouched: &beats.Vouched, suspected: &beats.Suspects, fleetAlive: &beats.Fleets}
	for id, what := range unsent {
		*lists[what] = append(*lists[what], id)
	}
	return beats, len(unsent) > 0
}

// Relay passes the beats of a group's machines to its leader in batches, until ctx
// ends. It calls shed when those machines would be better off with another server.
func (s *Service) Relay(ctx context.Context, group replica.Group, shed func(group string)) {
	var failingSince time.Time

	for range pace.Every(ctx, relayInterval) {
		// While it fails, an empty batch finds out whether the leader is back.
		beats, some := s.takeUnsent(group.Name)
		if !some && failingSince.IsZero() {
			continue
		}

		began := time.Now()
		_, err := callLeader(ctx, s, group.Name, hearMethod, groupBeats{Group: group.Name, Beats: beats})
		switch {
		case err == nil:
			failingSince = time.Time{}
		case failingSince.IsZero():
			failingSince = began
		case time.Since(failingSince) >= shedAfter && !s.leaderless(ctx, group):
			shed(group.Name)
			failingSince = time.Now()
		}
	}
}

// leaderless reports whether a majority of the voters say that they have no leader. A
// server that is cut off cannot know that, and must assume that the others have one.
func (s *Service) leaderless(ctx context.Context, group replica.Group) bool {
	ctx, cancel := context.WithTimeout(ctx, callTimeout/2)
	defer cancel()

	return mostVoters(group, func(id string) bool {
		leader, err := leaderMethod.Call(ctx, s.rpc, id, group.Name)
		return err == nil && leader == ""
	})
}

// mostVoters asks all of a group's voters at once, and reports whether a majority agree.
func mostVoters(group replica.Group, agrees func(id string) bool) bool {
	var voters int32
	var agreeing atomic.Int32
	var asking sync.WaitGroup

	for _, member := range group.Members() {
		if !member.Voter {
			continue
		}
		voters++
		asking.Go(func() {
			if agrees(member.ID) {
				agreeing.Add(1)
			}
		})
	}

	asking.Wait()
	return 2*agreeing.Load() > voters
}
