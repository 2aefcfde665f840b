package simtest

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"time"

	"github.com/twine/twine/fsm"
)

// group is a replicated log. It keeps Raft's promises without running Raft: there is one
// committed sequence, and only a leader that is in touch with a majority adds to it.
type group struct {
	w        *world
	name     string
	replicas []*replica

	term uint64
	// leader is the replica that won the term, whether or not it still runs.
	leader *replica
	// tail is what the leader has appended and not committed.
	tail []appended
	// troubled counts the ticks in a row without a working leader.
	troubled int

	entries   []*entry
	lastIndex uint64
	// changedAt is when the newest entry was committed.
	changedAt time.Duration
}

type appended struct {
	*proposal

	term  uint64
	time  time.Time
	reply func(answer []byte)
}

// entry is a committed proposal, with what its first application gave.
type entry struct {
	fsm.Entry
	*proposal

	group *group
	// serial orders the entries of all groups.
	serial uint64
	answer []byte
	// before and state are the leader's states around it, and snapshot captures the latter.
	before, state any
	snapshot      func(io.Writer) error
}

var (
	markCommittedTwice = newMark("a proposal is committed twice")
	markLaterTerm      = newMark("a leader's decision is committed in a later term")
)

// working reports whether the group can commit.
func (g *group) working() bool {
	return g.leader != nil && g.leader.leading.alive() && g.leader.hasMajority()
}

// receive is the arrival of a proposal. What a deposed leader appends is never committed.
func (g *group) receive(at *replica, proposed *proposal, reply func(answer []byte)) {
	if at != g.leader || !at.leading.alive() {
		return
	}

	g.tail = append(g.tail, appended{proposal: proposed, term: g.term, time: at.server.clock(), reply: reply})
	at.leading.after(g.w.upTo(2*g.w.network.latency), func() {
		if at == g.leader && g.working() && len(g.tail) > 0 {
			g.commitNext()
		}
	})
}

// commitNext commits the head of the tail. The leader is the first to apply each entry, and does so one by one.
func (g *group) commitNext() {
	next, leader := g.tail[0], g.leader
	g.tail = g.tail[1:]
	g.lastIndex++
	g.w.commits++

	added := &entry{proposal: next.proposal, group: g, serial: g.w.commits}
	added.Entry = fsm.Entry{Index: g.lastIndex, Term: next.term, Time: next.time, Data: next.data}
	g.entries, g.changedAt = append(g.entries, added), g.w.now
	next.commits++
	g.w.markIf(next.commits > 1, markCommittedTwice)
	g.w.markIf(added.fenced(), markLaterTerm)

	added.before = leader.state()
	added.answer = leader.apply(len(g.entries))[0]
	added.state, added.snapshot = leader.state(), leader.store.Snapshot()
	g.w.tracef("%s commits %s", g.name, added)
	g.w.on.committed.fire(added)

	if next.reply != nil {
		next.reply(added.answer)
	}
	g.replicate()
}

// replicate tells the followers that are in touch of the leader and of its commits.
func (g *group) replicate() {
	for _, r := range g.replicas {
		if r != g.leader && g.w.network.linked(g.leader.server.life, r.server.life) {
			r.follow(g.leader, len(g.entries))
		}
	}
}

// fenced reports whether the entry is a leader's decision that missed its term.
func (e *entry) fenced() bool { return e.origin.Term != 0 && e.origin.Term != e.Term }

func (e *entry) String() string {
	text, _ := json.Marshal(e.command) // A command holds nothing that JSON cannot express.
	return fmt.Sprintf("%d/%d %T%s key=%q crc=%08x error=%v",
		e.Index, e.Term, e.command, text, e.origin.Key, crc32.ChecksumIEEE(e.Data), fsm.DecodeAnswer(e.answer, nil))
}
