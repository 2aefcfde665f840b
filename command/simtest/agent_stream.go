package simtest

import (
	"time"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
)

// connection is an agent's end of its stream. Unlike TCP it may drop, repeat and reorder
// what it carries, which the stamps and sequences are meant to make harmless.
type connection struct {
	agent *agent
	life  *life
	far   *session

	open    bool
	heardAt time.Duration
}

const (
	redial        = 500 * time.Millisecond
	enrollTimeout = 3 * time.Second
)

var markVouched = newMark("gossip vouches for a machine that has no stream")

// dial opens a stream to any server that it can reach.
func (a *agent) dial() {
	m, w := a.machine, a.machine.w
	s := oneOf(w, w.servers...)

	switch {
	case !w.network.linked(a.life, s.life):
	case s.rootStore.State().Machines.Removed(m.id) != nil:
		s.dismiss(a)
	case !m.enrolled:
		a.enroll(s)
	default:
		c := &connection{agent: a, life: a.life.child(), heardAt: w.now}
		if c.far = s.accept(c); c.far != nil {
			w.tracef("%s opens a stream to %s", m.name, s.name)
			a.connection = c
			c.life.every(peer.HeartbeatInterval, c.beat)
			return
		}
	}
	a.life.after(w.upTo(redial), a.dial)
}

func (a *agent) enroll(s *server) {
	m := a.machine
	state := s.rootStore.State()
	if m.enrolled = state.Machines.Get(m.id) != nil; m.enrolled || state.Cluster == nil {
		return
	}

	command := &root.RegisterMachine{ID: m.id, KeyID: m.id, Description: a.description}
	s.root.proposeWithin(s.life, enrollTimeout, newProposal(fsm.Origin{}, command), func(answer []byte) {
		m.enrolled = m.enrolled || answer != nil && fsm.DecodeAnswer(answer, nil) == nil
	})
}

func (c *connection) isOpen() bool { return c != nil && c.life.alive() }

func (c *connection) send(deliver func(far *session)) {
	if c.isOpen() {
		c.life.w.network.send(c.life.host, c.far.life, func() { deliver(c.far) })
	}
}

func (c *connection) receive(deliver func()) {
	c.heardAt = c.life.w.now
	if !c.open {
		c.open = true
		c.agent.step(reconcile.StreamOpened{})
	}
	deliver()
}

func (c *connection) close() {
	a := c.agent
	a.machine.w.tracef("%s loses its stream", a.machine.name)
	c.life.end()

	if c.open {
		a.step(reconcile.StreamClosed{})
	}
	a.life.after(a.machine.w.upTo(redial), a.dial)
}

func (c *connection) beat() {
	// Silence is noticed at a beat, so it is rounded to the nearest one.
	if c.life.w.now-c.heardAt > peer.StreamTimeout-peer.HeartbeatInterval/2 {
		c.close()
		return
	}

	heartbeat := c.agent.gossip()
	heartbeat.Host = c.agent.core.HostStatus()
	c.send(func(far *session) { far.heartbeat(heartbeat) })
}

// gossip returns what the agent can tell of the machines that have no stream.
func (a *agent) gossip() peer.Heartbeat {
	w := a.machine.w

	var heartbeat peer.Heartbeat
	for _, mate := range w.machines {
		switch {
		case mate.agent == nil || mate.agent.connection.isOpen():
		case w.network.linked(a.life, mate.agent.life):
			w.mark(markVouched)
			heartbeat.Vouches = append(heartbeat.Vouches, mate.id)
		case w.chance(10):
			heartbeat.Suspects = append(heartbeat.Suspects, mate.id)
		}
	}
	return heartbeat
}
