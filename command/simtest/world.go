package simtest

import (
	"fmt"
	"io"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
)

// world is one simulated cluster, with all that surrounds it.
type world struct {
	timeline
	dice

	network  network
	root     *group
	shards   []*group
	servers  []*server
	machines []*machine
	users    *users
	trouble  trouble
	// images says that jobs may have one.
	images bool
	// stack says that they may have volumes, secrets and schedules, until the users have cleared those away.
	stack bool
	// power says that domains may have limits, until the operator has taken those away.
	power bool
	// reclaim says that entitlements offer what is unused, and that some jobs are opportunistic.
	reclaim bool
	// interference says that jobs may have traits and exclusive cores.
	interference bool
	// delegating says that jobs may name an application scheduler.
	delegating bool
	// commits counts the entries of all groups.
	commits uint64

	on        hooks
	ledger    *ledger
	approvals approvals
	marks     map[Mark]bool
	trace     io.Writer
}

const serverCount = 3

func newWorld(seed uint64, trace io.Writer, shards ...string) *world {
	w := &world{dice: newDice(seed), marks: map[Mark]bool{}, trace: trace}
	w.network = newNetwork(w)
	w.root = &group{w: w, name: root.Group}
	for _, name := range shards {
		w.shards = append(w.shards, &group{w: w, name: name})
	}
	w.ledger, w.users = newLedger(w), newUsers(w)
	w.trouble.maxSkew = oneOf(w, 0, 100*time.Millisecond, 2*time.Second, 30*time.Second)

	for i := range serverCount {
		w.servers = append(w.servers, newServer(w, i))
	}
	// Only the larger fleets can lose enough machines to count as a mass loss.
	for i := range oneOf(w, 1, 2, 3, 3, 4, 5, 6, 8, 8) {
		w.machines = append(w.machines, newMachine(w, i))
	}
	return w
}

// found starts the servers at once, and the machines as they come.
func (w *world) found() {
	for _, s := range w.servers {
		s.start()
	}
	for _, g := range w.groups() {
		g.tick()
	}

	founder := w.servers[0]
	founding := &root.Found{
		Cluster: root.Cluster{ID: "simulated", Generation: 1, FeatureLevel: fsm.FeatureLevel},
		Founder: root.Server{ID: founder.name, Name: founder.name, FeatureLevel: fsm.FeatureLevel},
	}
	founder.root.propose(founder.life, newProposal(fsm.Origin{}, founding), func([]byte) { w.createShards(founder) })
	w.runFor(time.Second)

	for _, m := range w.machines {
		w.after(w.upTo(oneOf(w, time.Second, time.Second, time.Second, 20*time.Second)), m.boot)
	}
}

func (w *world) tracef(format string, args ...any) {
	if w.trace != nil {
		_, _ = fmt.Fprintf(w.trace, "%11.6f  %s\n", w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}
