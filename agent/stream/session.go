package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// goodbyeWait bounds the wait for the leader to learn that the agent is stopping.
const goodbyeWait = 2 * time.Second

// refusal is a server's reason for ending the stream.
type refusal struct{ cause *structs.Error }

func (r refusal) Error() string { return r.cause.Message }

type specs = map[structs.SpecHash]*structs.TaskSpec

// converse uses one connection until it fails or ctx ends. It never returns nil.
func (s *Stream) converse(ctx context.Context, conn *peer.Conn) error {
	hungUp, written := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(written)
		// After a failed write the reader still gets what the server said last, or its own timeout.
		_ = s.write(ctx, conn, hungUp)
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
	<-written

	if s.open.Swap(false) {
		s.config.Handler.Closed()
	}
	return err
}

func (s *Stream) write(ctx context.Context, conn *peer.Conn, hungUp <-chan struct{}) error {
	if err := conn.Send(peer.AgentMessage{Hello: &s.config.Hello}, peer.StreamTimeout); err != nil {
		return err
	}

	beat := time.NewTicker(peer.HeartbeatInterval)
	defer beat.Stop()

	for message := (peer.AgentMessage{Heartbeat: s.heartbeat()}); ; {
		if err := conn.Send(message, peer.StreamTimeout); err != nil {
			return err
		}

		select {
		case <-hungUp:
			return nil
		case <-beat.C:
			message = peer.AgentMessage{Heartbeat: s.heartbeat()}
		case reports := <-s.reports:
			message = peer.AgentMessage{Reports: &reports}
		case request := <-s.leases:
			message = peer.AgentMessage{Lease: &request}
		case <-ctx.Done():
			if !s.config.Goodbye {
				return nil
			}
			return conn.Send(peer.AgentMessage{Goodbye: &peer.Goodbye{Machine: s.config.Hello.Machine}}, goodbyeWait)
		}
	}
}

func (s *Stream) heartbeat() *peer.Heartbeat {
	beat := s.pool.heartbeat()
	if s.config.Monitor != nil {
		beat.Health = s.config.Monitor.Health()
	}
	return beat
}

func (s *Stream) read(ctx context.Context, conn *peer.Conn) error {
	// Each kind of set may leave out the specs of its own predecessor, and those sent ahead.
	ahead, previous := specs{}, map[bool]specs{}
	machine := s.config.Hello.Machine

	for {
		var message peer.ServerMessage
		err := conn.Receive(&message, peer.StreamTimeout)

		switch desired := cmp.Or(message.Desired, message.FleetDesired); {
		case errors.Is(err, os.ErrDeadlineExceeded):
			return fmt.Errorf("it has been silent for %s", peer.StreamTimeout)
		case errors.Is(err, io.EOF):
			return errors.New("it closed the connection")
		case err != nil:
			return err

		case !message.Time.IsZero() && s.config.Monitor != nil:
			s.config.Monitor.HearTime(message.Time, time.Now())
		case message.Refusal != nil:
			return refusal{message.Refusal}
		case message.Welcome != nil:
			s.welcomed(message.Welcome)
		case message.Acks != nil && message.Acks.Machine == machine:
			s.config.Handler.Acked(message.Acks.Acks)
		case message.Lease != nil && message.Lease.Machine == machine:
			s.config.Handler.Leased(message.Lease)
		case message.Summons != nil && message.Summons.Machine == machine:
			s.callbacks.answer(ctx, *message.Summons)

		case message.Specs != nil:
			maps.Copy(ahead, message.Specs)
		case desired != nil && desired.Machine == machine:
			maps.Copy(ahead, previous[desired.Fleet])
			if err := fillSpecs(desired, ahead); err != nil {
				return err
			}
			ahead, previous[desired.Fleet] = specs{}, desired.Specs
			s.config.Handler.Desired(desired)
		}
	}
}

func (s *Stream) welcomed(welcome *peer.Welcome) {
	if len(welcome.Servers) > 0 {
		s.hosts.setServers(welcome.Servers)
	}
	s.pool.welcome(welcome)

	if !s.open.Swap(true) {
		clear(s.said)
		s.config.Logger.Info("connected to the cluster", "server", welcome.Server)
		s.config.Handler.Opened()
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
