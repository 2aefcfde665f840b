package simtest

import (
	"time"

	"github.com/twine/twine/fsm"
)

// proposal is a command on its way to a log.
type proposal struct {
	origin  fsm.Origin
	command any
	data    []byte
	commits int
}

func newProposal[S any](origin fsm.Origin, command fsm.Command[S]) *proposal {
	return &proposal{origin: origin, command: command, data: fsm.Encode(origin, command)}
}

const (
	// proposeRetry is the wait for an answer, and noLeaderRetry the wait for a leader.
	proposeRetry  = time.Second
	noLeaderRetry = 200 * time.Millisecond
)

// propose sends a proposal to each leader in turn, until one answers or the caller's life
// ends. It may thus be committed never, once or often, whatever the caller hears.
func (r *replica) propose(caller *life, proposed *proposal, done func(answer []byte)) {
	network, waiting := &r.group.w.network, caller.child()

	var try func()
	try = func() {
		leader := r.known
		if leader == nil {
			waiting.after(noLeaderRetry, try)
			return
		}

		waiting.after(proposeRetry, try)
		network.send(caller.host, leader.server.life, func() {
			r.group.receive(leader, proposed, func(answer []byte) {
				network.send(&leader.server.host, waiting, func() {
					waiting.end()
					done(answer)
				})
			})
		})
	}
	try()
}

// proposeWithin is propose with a timeout, after which done gets nil.
func (r *replica) proposeWithin(caller *life, timeout time.Duration, proposed *proposal, done func(answer []byte)) {
	waiting := caller.child()
	finish := func(answer []byte) {
		waiting.end()
		done(answer)
	}

	waiting.after(timeout, func() { finish(nil) })
	r.propose(waiting, proposed, finish)
}
