package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twine/twine/structs"
)

// connectTimeout bounds one try at starting a supervisor and hearing its hello.
const connectTimeout = 30 * time.Second

var errBroken = structs.Errorf(structs.CodeUnavailable, "the supervisor went away before it answered")

// session is one connection to one supervisor process.
type session struct {
	conn   net.Conn
	reader messageReader
	info   Info
	outbox chan request

	broken   chan struct{}
	replaced chan struct{}
	// finished says that the supervisor was told to exit, and is not to be started again.
	finished atomic.Bool

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan reply
}

// openSession connects, and queues the whole set of runs.
func openSession(ctx context.Context, config Config, updates *updateQueue) (*session, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()

	for {
		conn, err := dialOrLaunch(ctx, config)
		if err != nil {
			return nil, err
		}
		s := &session{
			conn: conn, reader: newMessageReader(conn), outbox: make(chan request), waiting: map[uint64]chan reply{},
			broken: make(chan struct{}), replaced: make(chan struct{}),
		}
		runs, err := s.greet(ctx, config.Ephemeral)
		if err == nil {
			updates.reset(runs)
			go s.transmit()
			return s, nil
		}
		_ = conn.Close()

		// A supervisor that is on its way out hangs up without a hello.
		select {
		case <-time.After(firstRetryDelay):
		case <-ctx.Done():
			return nil, fmt.Errorf("the supervisor of %s does not answer: %w", config.Dir, err)
		}
	}
}

func (s *session) greet(ctx context.Context, ephemeral bool) ([]RunState, error) {
	defer context.AfterFunc(ctx, func() { _ = s.conn.Close() })()

	hello := request{Hello: &agentHello{Version: protocolVersion, Ephemeral: ephemeral}}
	if err := writeMessage(s.conn, hello); err != nil {
		return nil, err
	}

	var runs []RunState
	for {
		var next message
		if err := s.reader.read(&next); err != nil {
			return nil, errors.Join(ctx.Err(), err)
		}
		if next.State != nil {
			runs = append(runs, *next.State)
		}
		if next.Hello != nil {
			s.info = next.Hello.Info
			return runs, nil
		}
	}
}

// receive hands out what the supervisor sends, until the connection breaks or ctx ends.
func (s *session) receive(ctx context.Context, updates *updateQueue) error {
	defer close(s.broken)
	defer func() { _ = s.conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = s.conn.Close() })()

	for {
		var next message
		if err := s.reader.read(&next); err != nil {
			return err
		}

		switch {
		case next.State != nil:
			updates.change(next.State.Key(), next.State)
		case next.Forgotten != nil:
			updates.change(*next.Forgotten, nil)
		case next.Reply != nil:
			if next.Reply.Last {
				s.finished.Store(true)
			}
			s.answer(*next.Reply)
		}
	}
}

// transmit is the only writer, so that a supervisor which does not read holds up
// no caller past its context.
func (s *session) transmit() {
	for {
		select {
		case req := <-s.outbox:
			err := writeMessage(s.conn, req)
			if refusal, ok := errors.AsType[*structs.Error](err); ok {
				s.answer(reply{ID: req.ID, Error: refusal})
			} else if err != nil {
				_ = s.conn.Close()
			}
		case <-s.broken:
			return
		}
	}
}

func (s *session) answer(answer reply) {
	s.mu.Lock()
	defer s.mu.Unlock()

	if caller, ok := s.waiting[answer.ID]; ok {
		delete(s.waiting, answer.ID)
		caller <- answer
	}
}

func (s *session) call(ctx context.Context, req request) (reply, error) {
	answers := make(chan reply, 1)
	s.mu.Lock()
	s.lastID++
	req.ID = s.lastID
	s.waiting[req.ID] = answers
	s.mu.Unlock()
	defer s.answer(reply{ID: req.ID})

	if err := s.send(ctx, req); err != nil {
		return reply{}, err
	}

	select {
	case answer := <-answers:
		return answer, answer.err()
	case <-s.broken:
		if len(answers) == 0 {
			return reply{}, errBroken
		}
		answer := <-answers
		return answer, answer.err()
	case <-ctx.Done():
		if req.Exec != nil {
			go func() { _ = s.send(context.WithoutCancel(ctx), request{Cancel: req.ID}) }()
		}
		return reply{}, fmt.Errorf("wait for the supervisor: %w", ctx.Err())
	}
}

func (s *session) send(ctx context.Context, req request) error {
	select {
	case s.outbox <- req:
		return nil
	case <-s.broken:
		return errBroken
	case <-ctx.Done():
		return fmt.Errorf("wait for the supervisor: %w", ctx.Err())
	}
}

func (r reply) err() error {
	if r.Error == nil {
		return nil
	}
	return r.Error
}
