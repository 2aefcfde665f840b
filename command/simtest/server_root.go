package simtest

import (
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pace"
)

// startRootLoop drives, for one term, a core that reads root and gives one command at a time, or when to ask again.
func (s *server) startRootLoop(
	leading *life, term uint64, topics []fsm.Topic, next func(*root.State, time.Time) (root.Command, time.Time),
) {
	var timer alarm
	var pass func()
	feed, busy := s.rootStore.Feed(untilDropped, topics...), false

	pass = func() {
		if busy {
			return
		}
		feed.Take()
		step, wake := next(s.rootStore.State(), s.clock())
		if timer.set(leading, wake, pass); step == nil {
			return
		}

		busy = true
		s.root.propose(leading, newProposal(fsm.Origin{Term: term}, step), func([]byte) {
			busy = false
			timer.set(leading, s.clock().Add(pace.RetryPause), pass)
		})
	}

	s.addLoop(leading, func() {
		if !busy && signalled(feed.Ready) {
			pass()
		}
	})
}
