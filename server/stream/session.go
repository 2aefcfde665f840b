package stream

import (
	"cmp"
	"context"
	"sync/atomic"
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
)

// session is the stream of one agent, or of a simulated fleet.
type session struct {
	*Service

	conn        *peer.Conn
	end         context.CancelFunc
	description broker.Description
	fleet       bool
	// machines are the ids that it speaks for: the one in an agent's certificate, or
	// those that a fleet has added. Only the goroutine that receives uses them.
	machines []string
	outbox   outbox

	following following
	renewal   renewal
	beats     chan struct{}
	// powerReports is nil until the first.
	powerReports func(peer.PowerReport)
	// scrapes are those that the agent was last sent.
	scrapes *peer.Scrapes
	// ownQueuedBytes is its part of the reports that wait.
	ownQueuedBytes atomic.Int64
	// These say that a commit of the machine's faults, switch or volumes, or a renewal of its leases, is under way.
	reportingFaults, reportingHost, reportingVolumes, renewing atomic.Bool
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
		fleet:       hello.SimulatedFleet,
		description: broker.Description{Name: hello.Name, Address: hello.Address, Facts: hello.Facts},
		beats:       make(chan struct{}, 1),
		outbox:      outbox{ready: make(chan struct{}, 1)},
		following:   following{jobs: map[structs.JobID]*followed{}},
	}
	if err := held.admit(ctx, hello); err != nil {
		held.refuse(ctx, err)
		return
	}

	defer held.open()()
	defer held.unfollowAll()
	if !held.fleet {
		held.hold(hello.Machine)
		go held.describe(ctx)
	}

	go func() {
		defer end()
		held.refuse(ctx, held.push(ctx))
	}()
	held.refuse(ctx, held.receive(ctx))
}

func (s *session) send(message peer.ServerMessage) error { return s.conn.Send(message, sendTimeout) }

// refuse tells the agent why its stream ends, unless it is the connection that failed.
func (s *session) refuse(ctx context.Context, err error) {
	if code := structs.CodeOf(err); code == "" || code == structs.CodeInternal {
		return
	}
	s.Logger.Debug("refused an agent", "name", s.description.Name, "from", s.conn.RemoteAddress(), "reason", err)
	s.dismissIfReplaced(ctx)
	s.dismissIfRemoved()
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
			s.Liveness.Beat(s.machines, *message.Heartbeat)
			err = cmp.Or(s.send(peer.ServerMessage{Time: time.Now()}), s.reportFaults(ctx, message.Heartbeat.Health),
				s.reportHost(ctx, message.Heartbeat.Host), s.renew(message.Heartbeat.KeysVersion))
		case message.Reports != nil:
			err = s.queueReports(message.Reports)
		case message.Lease != nil:
			err = s.renewLeases(ctx, message.Lease)
		case message.Volumes != nil:
			err = s.reportVolumes(ctx, message.Volumes)
		case message.Services != nil:
			err = s.wish(message.Services)
		case message.Power != nil:
			err = s.reportPower(ctx, message.Power)
		case message.Usage != nil:
			err = s.reportUsage(message.Usage)
		case message.Simulate != nil:
			err = s.simulate(ctx, message.Simulate)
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
	if record := s.Replicas.Root.Store.State().Machines.Get(goodbye.Machine); record != nil {
		return s.Liveness.Leave(ctx, record)
	}
	return nil
}

var errNotOwn = structs.Errorf(structs.CodeForbidden, "an agent may speak only for its own machine")

func (s *session) speaksFor(machine string) error {
	if s.holder(machine) != s {
		return errNotOwn
	}
	return nil
}
