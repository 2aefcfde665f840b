package consensus

import (
	"context"
	"time"

	"github.com/hashicorp/raft"
)

// retryPause spaces tries that nothing else would hold back.
const retryPause = 50 * time.Millisecond

// Leader returns the id of the group's leader. It is empty if there is none, or
// if this server has not heard from it for a second.
func (g *Group) Leader() string {
	leader := g.knownLeader()
	if leader != g.node.id && time.Since(g.raft.LastContact()) > 2*electionTimeout {
		return ""
	}
	return leader
}

// knownLeader is Raft's own view. Unlike Leader, it never changes without a signal.
func (g *Group) knownLeader() string {
	if g.running.Err() != nil {
		return ""
	}

	_, id := g.raft.LeaderWithID()
	return string(id)
}

// Lead runs work once in each term in which this server leads, after the machine
// has applied every earlier entry. Entries that are committed in that term have
// it as their Term. When the term ends, Lead cancels work and waits for it.
//
// It returns when ctx ends or the group stops.
func (g *Group) Lead(ctx context.Context, work func(ctx context.Context, term uint64)) {
	var served uint64

	for ctx.Err() == nil && g.running.Err() == nil {
		changed := g.changed.next()

		if term := leadingTerm(g.raft); term > served && term == g.readyTerm.Load() {
			served = term

			during, cancel := g.while(ctx, func() bool { return leadingTerm(g.raft) == term })
			work(during, term)
			cancel()
			continue
		}

		select {
		case <-changed:
		case <-ctx.Done():
		case <-g.running.Done():
		}
	}
}

// leadingTerm returns the term in which this server leads, or zero. Raft leaves
// the leader's state before it takes a new term, so equal readings around it agree.
func leadingTerm(r *raft.Raft) uint64 {
	term := r.CurrentTerm()
	if r.State() != raft.Leader || r.CurrentTerm() != term {
		return 0
	}
	return term
}

// while returns a context that also ends when the group stops, or when a
// condition on its leadership no longer holds.
func (g *Group) while(ctx context.Context, holds func() bool) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)

	go func() {
		defer cancel()

		for changed := g.changed.next(); holds(); changed = g.changed.next() {
			select {
			case <-changed:
			case <-ctx.Done():
				return
			case <-g.running.Done():
				return
			}
		}
	}()
	return ctx, cancel
}

// observe runs on Raft's own goroutines, so it only raises the signal.
func (g *Group) observe(observation *raft.Observation) bool {
	switch observation.Data.(type) {
	case raft.LeaderObservation, raft.RaftState:
		g.changed.raise()
	}
	return false
}

// watchLeader reports elections, and makes this server ready when it wins one.
func (g *Group) watchLeader() {
	patience := time.NewTimer(g.node.limits.leaderless)
	defer patience.Stop()

	var leader string
	var led uint64
	for {
		changed := g.changed.next()

		if now := g.knownLeader(); now != leader {
			leader = now
			if leader == "" {
				patience.Reset(g.node.limits.leaderless)
			} else {
				patience.Stop()
				g.noteLeader(leader)
			}
		}
		if term := leadingTerm(g.raft); term > led {
			led = term
			g.loops.Go(func() { g.getReady(term) })
		}

		select {
		case <-changed:
		case <-patience.C:
			g.logger.Warn("there is no leader, so writes wait: more than half of the voters must be up and in touch")
			g.adrift.Store(true)
			g.changed.raise()
		case <-g.running.Done():
			return
		}
	}
}

func (g *Group) noteLeader(leader string) {
	g.adrift.Store(false)
	g.metrics.leaderChanges.Inc()

	switch {
	case len(g.Members()) == 1 && leader == g.node.id:
		g.logger.Debug("this server leads alone")
	case leader == g.node.id:
		g.logger.Info("this server is the leader", "term", g.raft.CurrentTerm())
	default:
		host, _ := g.node.config.Resolve(leader)
		g.logger.Info("following a leader", "server", leader, "address", host, "term", g.raft.CurrentTerm())
	}
}

// getReady commits a barrier in a new term. Until then the machine may lack
// entries that an earlier leader acknowledged.
func (g *Group) getReady(term uint64) {
	ctx, cancel := g.while(g.running, func() bool { return leadingTerm(g.raft) == term })
	defer cancel()

	for g.barrier(ctx) != nil {
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
			return
		}
	}

	if leadingTerm(g.raft) == term {
		g.readyTerm.Store(term)
		g.changed.raise()
	}
}
