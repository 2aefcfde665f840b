package simtest

import (
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/handoff"
	"github.com/twine/twine/server/pace"
)

// rootTimeout is how long a shard's leader waits for root's answer.
const rootTimeout = time.Second

var markRootSilent = newMark("a shard's leader gives up waiting for root")

// askRoot sends root a command from a shard's leader. Whether or not it is answered, it may be committed, and more than once.
func (s *server) askRoot(leading *life, command root.Command, result any, done func(answered bool)) {
	s.root.proposeWithin(leading, rootTimeout, newProposal(fsm.Origin{}, command), func(answer []byte) {
		s.w.markIf(answer == nil, markRootSilent)
		done(answer != nil && fsm.DecodeAnswer(answer, result) == nil)
	})
}

// handing is the loop around the real steward, for one term.
type handing struct {
	server *server
	log    *replica
	life   *life
	term   uint64

	core                *handoff.Steward
	rootFeed, shardFeed *fsm.Feed
	busy                bool
	alarm               alarm
}

func (r *replica) startHanding(leading *life, term uint64) {
	s := r.server
	l := &handing{server: s, log: r, life: leading, term: term, core: handoff.NewSteward(r.group.name)}
	l.rootFeed, l.shardFeed = s.rootStore.Feed(untilDropped, handoff.RootTopics...), r.shardStore.Feed(untilDropped, handoff.ShardTopics...)

	s.addLoop(leading, func() {
		if !l.busy && (signalled(l.rootFeed.Ready) || signalled(l.shardFeed.Ready)) {
			l.pass()
		}
	})
}

func (l *handing) pass() {
	s := l.server
	ofRoot, ofShard := l.rootFeed.Take(), l.shardFeed.Take()
	pool, held := s.rootStore.State(), l.log.shardStore.State()
	l.core.Notice(pool, held, ofRoot, ofShard)

	step, owed := l.core.Next(pool, held, s.root.known != nil)
	l.busy, l.alarm = !step.None(), alarm{}

	switch {
	case step.Shard != nil:
		l.log.propose(l.life, newProposal(fsm.Origin{Term: l.term}, step.Shard), func(answer []byte) {
			l.goOn(fsm.DecodeAnswer(answer, nil) == nil)
		})
	case step.Root != nil:
		var sequence uint64
		s.askRoot(l.life, step.Root, &sequence, func(answered bool) {
			l.core.Settled(sequence)
			l.goOn(answered)
		})
	case owed:
		l.goOn(false)
	}
}

func (l *handing) goOn(atOnce bool) {
	if l.busy = false; atOnce {
		l.pass()
	} else {
		l.alarm.set(l.life, l.life.clock().Add(pace.RetryPause), l.pass)
	}
}
