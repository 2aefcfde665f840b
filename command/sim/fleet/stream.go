package fleet

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/twine/twine/api/peer"
)

const sendTimeout = 10 * time.Second

// stream is one connection of a fleet to a server.
type stream struct {
	*fleet

	// number is its place among the fleet's streams, and whole says that a server has accepted all its machines.
	number int
	whole  bool

	credentials *peer.Credentials
	conn        *peer.Conn
	// tasks has those of the fleet jobs under true, and the owners' under false.
	tasks map[bool]*tasks

	// server is the name of the one at the other end, and servers are the hosts of all.
	server  string
	servers []string
}

// run returns why the stream ended.
func (s *stream) run(ctx context.Context, host string) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	dialing, stopDialing := context.WithTimeout(ctx, peer.StreamTimeout)
	defer stopDialing()
	dialer := peer.Dialer{Credentials: s.credentials}
	if s.conn, err = dialer.Dial(dialing, host, peer.ProtocolStream, ""); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = s.conn.Close() })

	hello := &peer.Hello{Machine: s.credentials.Identity().ID, Name: s.Prefix, Address: address.String(), Fleet: true}
	if err := s.send(peer.AgentMessage{Hello: hello}); err != nil {
		return err
	}
	go s.beat(ctx)

	for {
		var message peer.ServerMessage
		if err := s.conn.Receive(&message, peer.StreamTimeout); err != nil {
			return err
		}
		if err := s.handle(message); err != nil {
			return err
		}
	}
}

func (s *stream) send(message peer.AgentMessage) error { return s.conn.Send(message, sendTimeout) }

func (s *stream) beat(ctx context.Context) {
	for tick := time.Tick(peer.HeartbeatInterval); s.send(peer.AgentMessage{Heartbeat: &peer.Heartbeat{}}) == nil; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

func (s *stream) handle(message peer.ServerMessage) error {
	switch desired := cmp.Or(message.Desired, message.FleetDesired); {
	case message.Refusal != nil:
		return message.Refusal

	case message.Welcome != nil:
		first := s.server == ""
		s.server, s.servers = message.Welcome.Server, message.Welcome.Servers
		if first {
			return s.addMachines(0)
		}

	case message.Simulating != nil:
		return s.addMachines(message.Simulating.Machines)

	case desired != nil:
		return s.report(desired.Machine, desired.Fleet, s.tasks[desired.Fleet].desire(desired, time.Now()))

	case message.Acks != nil:
		s.tasks[message.Acks.Fleet].acknowledge(message.Acks)

	default: // The answer to a heartbeat serves as the timer.
		return s.repeatReports()
	}
	return nil
}

func (s *stream) repeatReports() error {
	for fleet, tasks := range s.tasks {
		for machine, reports := range tasks.overdue(time.Now()) {
			if err := s.report(machine, fleet, reports); err != nil {
				return err
			}
		}
	}
	return nil
}

// addMachines sends the next batch after the first so many.
func (s *stream) addMachines(added int) error {
	batch := &peer.Simulate{}
	for number := s.number + added*s.Streams; number < s.Machines && len(batch.Machines) < peer.MaxSimulated; number += s.Streams {
		batch.Machines = append(batch.Machines, s.Machine(number))
	}

	if len(batch.Machines) == 0 {
		if s.whole = true; s.joined.Add(1) == int64(s.Streams) {
			s.Joined(s.server)
		}
		return nil
	}
	return s.send(peer.AgentMessage{Simulate: batch})
}

func (s *stream) report(machine string, fleet bool, reports []peer.Report) error {
	for part := range slices.Chunk(reports, peer.MaxReports) {
		if err := s.send(peer.AgentMessage{Reports: &peer.Reports{Machine: machine, Reports: part, Fleet: fleet}}); err != nil {
			return err
		}
	}
	return nil
}
