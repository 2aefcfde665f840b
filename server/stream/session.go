package stream

import (
	"context"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/structs"
)

const (
	// silenceTimeout ends a stream whose agent has stopped beating.
	silenceTimeout = 4 * peer.HeartbeatInterval
	sendTimeout    = 10 * time.Second
	// maxQueuedAcks bounds a slow stream's backlog. An agent repeats what is not acknowledged.
	maxQueuedAcks = 32
)

// session is one agent's stream.
type session struct {
	*Service

	conn *peer.Conn
	end  context.CancelFunc
	// machine is the id in the agent's certificate, and the only one that it may speak for.
	machine     string
	description broker.Description
	acks        chan *peer.Acks
	beats       chan struct{}
}

func (s *Service) serveStream(ctx context.Context, conn *peer.Conn) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	var first peer.AgentMessage
	if err := conn.Receive(&first, silenceTimeout); err != nil || first.Hello == nil {
		return
	}

	hello := first.Hello
	held := &session{
		Service:     s,
		conn:        conn,
		end:         end,
		machine:     conn.Identity().ID,
		description: broker.Description{Name: hello.Name, Address: hello.Address, Facts: hello.Facts},
		acks:        make(chan *peer.Acks, maxQueuedAcks),
		beats:       make(chan struct{}, 1),
	}
	if err := held.admit(ctx, hello); err != nil {
		held.refuse(err)
		return
	}

	s.hold(ctx, held)
	go held.describe(ctx)
	go func() {
		defer end()
		held.refuse(held.push(ctx))
	}()
	held.refuse(held.receive(ctx))
}

func (s *session) send(message peer.ServerMessage) error { return s.conn.Send(message, sendTimeout) }

// refuse tells the agent why its stream ends, unless it is the connection that failed.
func (s *session) refuse(err error) {
	if code := structs.CodeOf(err); code == "" || code == structs.CodeInternal {
		return
	}
	s.Logger.Debug("refused an agent", "machine", s.machine, "from", s.conn.RemoteAddress(), "reason", err)
	_ = s.send(peer.ServerMessage{Refusal: structs.AsError(err)})
}

// receive handles the agent's messages until the stream ends.
func (s *session) receive(ctx context.Context) error {
	for {
		var message peer.AgentMessage
		err := s.conn.Receive(&message, silenceTimeout)

		switch {
		case err != nil:
		case message.Heartbeat != nil:
			fsm.Signal(s.beats)
			s.Liveness.Beat(s.machine, *message.Heartbeat)
			err = s.send(peer.ServerMessage{})
		case message.Reports != nil:
			err = s.queueReports(message.Reports)
		case message.Goodbye != nil:
			return s.goodbye(ctx, message.Goodbye)
		}

		if err != nil {
			return err
		}
	}
}

func (s *session) goodbye(ctx context.Context, goodbye *peer.Goodbye) error {
	if err := s.speaksFor(goodbye.Machine); err != nil {
		return err
	}
	return s.Liveness.Leave(ctx, s.Replicas.Root.Store.State().Machines.Get(s.machine))
}

func (s *session) speaksFor(machine string) error {
	if machine != s.machine {
		return structs.Errorf(structs.CodeForbidden, "an agent may speak only for its own machine")
	}
	return nil
}
