package fleet

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twine/twine/api/peer"
)

const (
	sendTimeout = 10 * time.Second
	// maxBurst is the most messages that go before a heartbeat that is due.
	maxBurst = 1000
)

// stream is one connection of a fleet to a server.
type stream struct {
	*fleet

	// number is its place among the fleet's streams, and whole says that a server has accepted all its machines.
	number int
	whole  bool

	credentials *peer.Credentials
	conn        *peer.Conn
	// unsent waits for the writer. Were the reader to write, it and the server could each wait for the other to read.
	mutex  sync.Mutex
	unsent []peer.AgentMessage
	queued chan struct{}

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

	s.queued = make(chan struct{}, 1)
	hello := peer.Hello{Machine: s.credentials.Identity().ID, Name: s.Prefix, Address: address.String(), SimulatedFleet: true}
	s.send(peer.AgentMessage{Hello: &hello})
	go func() { _ = s.write(ctx) }() // If it fails, the reader hears the server's refusal, or nothing more.

	for {
		var message peer.ServerMessage
		if err := s.conn.Receive(&message, peer.StreamTimeout); err != nil {
			return err
		}
		if message.Refusal != nil {
			return message.Refusal
		}
		s.handle(message)
	}
}

func (s *stream) send(message peer.AgentMessage) {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	s.unsent = append(s.unsent, message)
	s.wakeWriter()
}

func (s *stream) wakeWriter() {
	select {
	case s.queued <- struct{}{}:
	default:
	}
}

func (s *stream) takeBurst() (burst []peer.AgentMessage) {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	if len(s.unsent) <= maxBurst {
		burst, s.unsent = s.unsent, nil
		return burst
	}
	burst, s.unsent = s.unsent[:maxBurst:maxBurst], s.unsent[maxBurst:]
	s.wakeWriter()
	return burst
}

// write sends what is queued, and the heartbeats, until ctx ends.
func (s *stream) write(ctx context.Context) error {
	batch := peer.Batch{Conn: s.conn, Timeout: sendTimeout}
	beat := func() peer.AgentMessage {
		return peer.AgentMessage{Heartbeat: &peer.Heartbeat{KeysVersion: s.credentials.KeysVersion()}}
	}

	for tick, burst := time.NewTimer(peer.UntilNextBeat(time.Now())), append(s.takeBurst(), beat()); ; {
		for _, message := range burst {
			if err := batch.Send(message); err != nil {
				return err
			}
		}
		if err := batch.Flush(); err != nil {
			return err
		}

		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
			tick.Reset(peer.UntilNextBeat(time.Now()))
			burst = []peer.AgentMessage{beat()}
		case <-s.queued:
			burst = s.takeBurst()
		}
	}
}

func (s *stream) handle(message peer.ServerMessage) {
	switch desired := cmp.Or(message.Desired, message.FleetDesired); {
	case message.Welcome != nil:
		first := s.server == ""
		s.server, s.servers = message.Welcome.Server, message.Welcome.Servers
		if first {
			s.addMachines(0)
		}

	case message.Renewal != nil:
		_ = s.credentials.Renew(*message.Renewal) // Should it be of no use, the next dial asks again.

	case message.Simulating != nil:
		s.addMachines(message.Simulating.Machines)

	case desired != nil:
		s.report(desired.Machine, desired.Fleet, s.tasks[desired.Fleet].desire(desired, time.Now()))

	case message.Acks != nil:
		s.tasks[message.Acks.Fleet].acknowledge(message.Acks)

	default: // The answer to a heartbeat serves as the timer.
		s.repeatReports()
	}
}

// repeatReports does nothing while the first copies may still be waiting for the writer.
func (s *stream) repeatReports() {
	s.mutex.Lock()
	behind := len(s.unsent) > maxBurst
	s.mutex.Unlock()
	if behind {
		return
	}

	for fleet, tasks := range s.tasks {
		for machine, reports := range tasks.overdue(time.Now()) {
			s.report(machine, fleet, reports)
		}
	}
}

// addMachines sends the next batch after the first so many.
func (s *stream) addMachines(added int) {
	batch := &peer.Simulate{}
	for number := s.number + added*s.Streams; number < s.Machines && len(batch.Machines) < peer.MaxSimulated; number += s.Streams {
		batch.Machines = append(batch.Machines, s.Machine(number))
	}

	if len(batch.Machines) > 0 {
		s.send(peer.AgentMessage{Simulate: batch})
		return
	}

	s.whole = true
	if s.joined.Add(1) == int64(s.Streams) {
		s.Joined(s.server)
	}
}

func (s *stream) report(machine string, fleet bool, reports []peer.Report) {
	for part := range slices.Chunk(reports, peer.MaxReports) {
		s.send(peer.AgentMessage{Reports: &peer.Reports{Machine: machine, Reports: part, Fleet: fleet}})
	}
}
