package simtest

import (
	"cmp"
	"time"
)

// ambush is the crash of one party to a hand-off, at one of its steps.
type ambush struct {
	step  handOffStep
	party string
}

const (
	rootLeader   = "root's leader"
	shardLeader  = "the shard's leader"
	machineAgent = "the agent"
)

var ambushMarks = func() map[ambush]Mark {
	marks := map[ambush]Mark{}
	for _, step := range handOffSteps {
		for _, party := range []string{rootLeader, shardLeader, machineAgent} {
			marks[ambush{step, party}] = newMark(party + " crashes as " + string(step))
		}
	}
	return marks
}()

// planAmbushes has some seeds crash a party as a step is committed: before anyone has heard of it, or while the next is on its way.
func (w *world) planAmbushes() {
	// Every seed has many claims, and only some get as far as a recall.
	common := oneOf(w, 0, 0, 10, 20)
	eagerness := map[handOffStep]int{stepRecall: 25, stepNotice: 45, stepDrain: 30, stepRegrant: 100}

	w.on.moved.add(func(moved move) {
		if moved.step == stepRecall && !w.trouble.healed && w.chance(15) {
			strand(moved.machine)
		}
		if w.trouble.healed || !w.chance(cmp.Or(eagerness[moved.step], common)) {
			return
		}

		chosen, wait := ambush{moved.step, oneOf(w, rootLeader, shardLeader, machineAgent)}, oneOf(w, 0, 0, 0, w.upTo(6*w.network.latency))
		w.after(wait, func() {
			w.markIf(!w.trouble.healed && w.spring(chosen.party, moved.machine) && wait == 0, ambushMarks[chosen])
		})
	})
}

// spring reports whether the party was running. It is mostly back soon, so that the hand-off goes on within the storm.
func (w *world) spring(party string, m *machine) bool {
	outage := oneOf(w, w.upTo(3*time.Second), w.upTo(3*time.Second), w.outage())

	if party == machineAgent {
		if !m.agentRuns() {
			return false
		}
		m.agent.stop()
		w.undoAfter(outage, m.startAgent)
		return true
	}

	if party == rootLeader {
		return w.takeDownLeader(w.root, outage)
	}
	return w.takeDownLeader(w.someShard(), outage)
}

// takeDownLeader reports whether the group had one.
func (w *world) takeDownLeader(g *group, outage time.Duration) bool {
	if !g.leader.leading.alive() {
		return false
	}
	w.takeDownFor(g.leader.server, outage)
	return true
}
