package simtest

import (
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/server/handoff"
)

// handOffSetback is the pause after a step that was refused.
const handOffSetback = 100 * time.Millisecond

func (s *server) startGranting(leading *life, term uint64) {
	changed := make(chan struct{}, 1)
	s.rootStore.Watch(untilDropped, changed, fsm.Change{Topic: broker.TopicMachine})
	fsm.Signal(changed)

	s.runHandOff(leading, s.root, changed, func() *proposal {
		if grants := handoff.Grants(s.rootStore.State()); grants != nil {
			return newProposal(fsm.Origin{Term: term}, grants)
		}
		return nil
	})
}

func (s *server) startAdopting(leading *life, term uint64) {
	feed, core := s.rootStore.Feed(untilDropped, handoff.Topics...), handoff.NewAdopter(s.shard.group.name)

	s.runHandOff(leading, s.shard, feed.Ready, func() *proposal {
		changes := feed.Take()
		state := s.rootStore.State()
		core.Notice(state, changes)

		if adopt := core.Next(state, s.shardStore.State()); adopt != nil {
			return newProposal(fsm.Origin{Term: term}, adopt)
		}
		return nil
	})
}

// runHandOff commits each step that next gives, and waits for a change when it gives none.
func (s *server) runHandOff(leading *life, log *replica, changed <-chan struct{}, next func() *proposal) {
	busy := false

	var pass func()
	pass = func() {
		step := next()
		if busy = step != nil; !busy {
			return
		}

		log.propose(leading, step, func(answer []byte) {
			if fsm.DecodeAnswer(answer, nil) == nil {
				pass()
			} else {
				leading.after(handOffSetback, pass)
			}
		})
	}

	s.addLoop(leading, func() {
		if !busy && signalled(changed) {
			pass()
		}
	})
}
