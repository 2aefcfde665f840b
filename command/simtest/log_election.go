package simtest

import (
	"slices"
	"time"
)

// raftTick is the pace of elections, and of a leader's heartbeats.
const raftTick = 400 * time.Millisecond

var (
	markTwoLeaders = newMark("a deposed leader goes on beside its successor")
	markTailKept   = newMark("a new leader commits an entry whose proposer is never told")
	markTailLost   = newMark("an appended entry is lost with its leader")
)

func (g *group) tick() {
	g.w.after(raftTick, g.tick)

	for _, r := range g.replicas {
		r.doubt()
	}

	if !g.working() {
		if g.troubled++; g.term == 0 || g.troubled > 1 && g.w.chance(60) {
			g.elect()
		}
		return
	}

	g.troubled = 0
	for len(g.tail) > 0 {
		g.commitNext()
	}
	g.replicate()
}

// elect starts a new term, if some replica can win one.
func (g *group) elect() {
	candidates := slices.DeleteFunc(slices.Clone(g.replicas), func(r *replica) bool { return !r.hasMajority() })
	if len(candidates) == 0 {
		return
	}

	winner, old := oneOf(g.w, candidates...), g.leader
	winner.leading.end()
	g.w.markIf(old != nil && old.leading.alive(), markTwoLeaders)
	g.term, g.leader, g.troubled = g.term+1, winner, 0
	g.w.tracef("%s elects %s for term %d", g.name, winner.server.name, g.term)

	// The winner has some start of the old tail. Those entries keep their terms.
	kept := g.w.number(0, len(g.tail))
	g.w.markIf(kept > 0, markTailKept)
	g.w.markIf(kept < len(g.tail), markTailLost)
	g.tail = g.tail[:kept]

	winner.catchUp(len(g.entries))
	for len(g.tail) > 0 {
		g.tail[0].reply = nil
		g.commitNext()
	}

	g.lastIndex++ // The barrier takes an index, and never reaches the store.
	winner.known, winner.doubts, winner.leading = winner, 0, winner.server.life.child()
	winner.lead(winner.leading, g.term)
	g.replicate()
}

func (r *replica) hasMajority() bool {
	voters := 0
	for _, other := range r.group.replicas {
		if r.group.w.network.linked(r.server.life, other.server.life) {
			voters++
		}
	}
	return 2*voters > len(r.group.replicas)
}

// doubt makes a replica give up a leader, itself included, that has not shown itself for two ticks.
func (r *replica) doubt() {
	g := r.group
	if !r.server.life.awake() {
		return
	}

	deposed := r.leading.alive() && r != g.leader
	if !deposed && r.inTouch() {
		r.doubts = 0
	} else if r.doubts++; r.doubts > 1 {
		r.leading.end()
		r.known = nil
	}
}

// inTouch reports whether the replica could confirm a read with the leader now.
func (r *replica) inTouch() bool {
	g := r.group
	return r.known == g.leader && g.working() && g.w.network.linked(r.server.life, g.leader.server.life)
}
