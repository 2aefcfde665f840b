package simtest

import (
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/server/liveness"
)

// relay passes a server's heartbeats to one group's leader in batches.
type relay struct {
	replica *replica
	unsent  liveness.Beats
	due     bool
	// failingSince is zero while the leader can be reached.
	failingSince time.Duration
}

const (
	relayInterval = 250 * time.Millisecond
	shedAfter     = 3 * time.Second
)

var markShed = newMark("a server that is cut off from the leader sheds its streams")

func (s *server) beat(id string, heartbeat peer.Heartbeat) {
	queue := func(list func(*liveness.Beats) *[]string, ids ...string) {
		for _, id := range ids {
			if r := s.relays[s.replicaFor(id)]; r != nil {
				*list(&r.unsent) = append(*list(&r.unsent), id)
				r.flushSoon()
			}
		}
	}

	queue(func(b *liveness.Beats) *[]string { return &b.Alive }, id)
	queue(func(b *liveness.Beats) *[]string { return &b.Vouched }, heartbeat.Vouches...)
	queue(func(b *liveness.Beats) *[]string { return &b.Suspects }, heartbeat.Suspects...)
}

func (r *relay) flushSoon() {
	if !r.due {
		r.due = true
		r.replica.server.life.after(relayInterval, r.flush)
	}
}

func (r *relay) flush() {
	s, beats := r.replica.server, r.unsent
	r.unsent, r.due = liveness.Beats{}, false

	switch {
	case r.tellLeader(beats):
		r.failingSince = 0
	case r.failingSince == 0:
		r.failingSince = s.w.now
	case s.w.now-r.failingSince >= shedAfter && (r.replica.group.working() || !r.replica.hasMajority()):
		s.w.mark(markShed)
		s.shed(func(held *session) bool { return s.replicaFor(held.machine.id) == r.replica })
		r.failingSince = s.w.now
	}
}

func (r *relay) tellLeader(beats liveness.Beats) bool {
	s, leader := r.replica.server, r.replica.known
	if leader == nil || !leader.leading.alive() {
		return false
	}

	j := leader.server.judges[leader]
	return s.w.network.send(&s.host, j.life, func() { j.hear(beats) }) && s.w.network.linked(s.life, j.life)
}
