package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"time"

	"github.com/twine/twine/agent/mailbox"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// goodbyeWait bounds the wait for the leader to learn that the agent is stopping.
const goodbyeWait = 2 * time.Second

// refusal is a server's reason for ending the stream.
type refusal struct{ cause *structs.Error }

func (r refusal) Error() string { return r.cause.Message }

// The ends of a stream that are no failure, or need not be. A server hangs up on a goodbye once the leader knows of it.
var (
	errHungUp   = errors.New("it closed the connection")
	errFarewell = errors.New("the machine is about to reboot")
	errNewFacts = errors.New("the machine's facts have changed")
)

type specs = map[structs.SpecHash]*structs.TaskSpec

// converse uses one connection until it fails or ctx ends. It never returns nil.
func (s *Stream) converse(ctx context.Context, conn *peer.Conn) error {
	hungUp, written := make(chan struct{}), make(chan error, 1)
	go func() {
		// After a failed write the reader still gets what the server said last, or its own timeout.
		written <- s.write(ctx, conn, hungUp)
	}()

	// A stop waits for the goodbye, but not for a server that has stopped reading.
	patience := time.Duration(0)
	if s.config.Goodbye {
		patience = goodbyeWait
	}
	defer context.AfterFunc(ctx, func() { time.AfterFunc(patience, func() { _ = conn.Close() }) })()

	err := s.read(ctx, conn)
	_ = conn.Close()
	close(hungUp)
	if ended := <-written; errors.Is(ended, errNewFacts) || errors.Is(ended, errFarewell) && errors.Is(err, errHungUp) {
		err = ended
	}

	if s.open.Swap(false) {
		s.config.Handler.Closed()
		s.tellCatalog(false)
	}
	return err
}

func (s *Stream) write(ctx context.Context, conn *peer.Conn, hungUp <-chan struct{}) error {
	// A reading that the last stream did not take would pass for a new one.
	mailbox.Drop(s.power)
	mailbox.Drop(s.usage) // A report that the last stream did not take must not pass for a new one.

	hello := s.config.Hello
	_, hello.Facts.Host = s.host.get()
	if err := conn.Send(peer.AgentMessage{Hello: &hello}, peer.StreamTimeout); err != nil {
		return err
	}

	beat := time.NewTimer(peer.UntilNextBeat(time.Now()))
	defer beat.Stop()

	var wished <-chan struct{}
	if s.config.Catalog != nil {
		wished = s.config.Catalog.Wished()
	}

	for message := (peer.AgentMessage{Heartbeat: s.heartbeat()}); ; {
		if message != (peer.AgentMessage{}) {
			if err := conn.Send(message, peer.StreamTimeout); err != nil {
				return err
			}
		}
		if message.Heartbeat != nil && rebooting(message.Heartbeat.Host) {
			return cmp.Or(s.sayGoodbye(conn), errFarewell)
		}

		select {
		case <-hungUp:
			return nil
		case <-s.host.changed:
			if _, abilities := s.host.get(); !reflect.DeepEqual(abilities, hello.Facts.Host) {
				_ = conn.Close()
				return errNewFacts
			}
			message = peer.AgentMessage{Heartbeat: s.heartbeat()}
		case <-beat.C:
			beat.Reset(peer.UntilNextBeat(time.Now()))
			message = peer.AgentMessage{Heartbeat: s.heartbeat()}
		case reports := <-s.reports:
			message = peer.AgentMessage{Reports: &reports}
		case request := <-s.leases:
			message = peer.AgentMessage{Lease: &request}
		case findings := <-s.volumes:
			message = peer.AgentMessage{Volumes: &findings}
		case report := <-s.power:
			message = peer.AgentMessage{Power: &report}
		case report := <-s.usage:
			message = peer.AgentMessage{Usage: &report}
		case <-wished:
			message = peer.AgentMessage{Services: s.config.Catalog.Wishes()}
		case <-ctx.Done():
			if !s.config.Goodbye {
				return nil
			}
			return s.sayGoodbye(conn)
		}
	}
}

func (s *Stream) heartbeat() *peer.Heartbeat {
	beat := s.pool.heartbeat()
	beat.Host, _ = s.host.get()
	beat.KeysVersion = s.config.Credentials.KeysVersion()
	if s.config.Monitor != nil {
		beat.Health = s.config.Monitor.Health()
	}
	return beat
}

func (s *Stream) read(ctx context.Context, conn *peer.Conn) error {
	// Each kind of set may leave out the specs of its own predecessor, and those sent ahead.
	ahead, previous := specs{}, map[bool]specs{}
	machine, secrets := s.config.Hello.Machine, heldSecrets{ahead: secretValues{}, previous: map[bool]secretValues{}}

	for {
		var message peer.ServerMessage
		err := conn.Receive(&message, peer.StreamTimeout)

		switch desired := cmp.Or(message.Desired, message.FleetDesired); {
		case errors.Is(err, os.ErrDeadlineExceeded):
			return fmt.Errorf("it has been silent for %s", peer.StreamTimeout)
		case errors.Is(err, io.EOF):
			return errHungUp
		case err != nil:
			return err

		case !message.Time.IsZero() && s.config.Monitor != nil:
			s.config.Monitor.HearTime(message.Time, time.Now())
		case message.Refusal != nil:
			return refusal{message.Refusal}
		case message.Welcome != nil:
			s.welcomed(message.Welcome)
		case message.Renewal != nil:
			mailbox.Replace(s.pool.renewals, message.Renewal)
		case message.Acks != nil && message.Acks.Machine == machine:
			s.config.Handler.Acked(message.Acks.Acks)
		case message.Lease != nil && message.Lease.Machine == machine:
			s.config.Handler.Leased(message.Lease)
		case message.Summons != nil && message.Summons.Machine == machine:
			s.callbacks.answer(ctx, *message.Summons)

		case message.Service != nil && s.config.Catalog != nil:
			s.config.Catalog.Hear(message.Service)
		case message.Scrapes != nil && s.config.HearScrapes != nil:
			s.config.HearScrapes(message.Scrapes.List)
		case message.Power != nil && s.config.Power != nil:
			s.config.Power.Hear(message.Power)

		case message.Hold != nil && s.config.Recovery != nil:
			s.config.Recovery.Held()
		case message.Secrets != nil:
			secrets.add(message.Secrets)
		case message.Specs != nil:
			maps.Copy(ahead, message.Specs)
		case desired != nil && desired.Machine == machine:
			maps.Copy(ahead, previous[desired.Fleet])
			if err := fillSpecs(desired, ahead); err != nil {
				return err
			}
			ahead, previous[desired.Fleet] = specs{}, desired.Specs
			secrets.fill(desired)
			s.config.Handler.Desired(desired)
		}
	}
}

func (s *Stream) welcomed(welcome *peer.Welcome) {
	if len(welcome.Servers) > 0 {
		s.hosts.setServers(welcome.Servers)
	}
	mailbox.Replace(s.pool.welcomes, welcome)

	if !s.open.Swap(true) {
		clear(s.said)
		s.config.Logger.Info("connected to the cluster", "server", welcome.Server)
		s.config.Handler.Opened()
		s.tellCatalog(true)
		if s.config.Power != nil {
			s.config.Power.Opened()
		}
	}
}

func (s *Stream) tellCatalog(connected bool) {
	if s.config.Catalog != nil {
		s.config.Catalog.SetConnected(connected)
	}
}

// fillSpecs gives a set exactly the specs that it uses. An error ends the
// stream, and the first set of the next one has them all.
func fillSpecs(desired *peer.Desired, previous specs) error {
	used := make(specs, len(desired.Specs))
	for _, assignment := range desired.Assignments {
		switch hash := assignment.Spec; {
		case previous[hash] != nil:
			used[hash] = previous[hash]
		case desired.Specs[hash] != nil:
			used[hash] = desired.Specs[hash]
		case !assignment.Stop:
			return fmt.Errorf("it sent no spec for %s", assignment.Task)
		}
	}

	desired.Specs = used
	return nil
}
