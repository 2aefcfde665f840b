package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/coder/websocket"

	"github.com/twine/twine/structs"
)

// Session is a command in a task, or one connection to a task's port. It is never opened again: one
// that breaks is over, as CodeUnavailable. Write, CloseWrite, Resize and Close may be called while Wait runs.
type Session struct {
	// Target is where the session leads.
	Target structs.SessionTarget

	// ctx is that of the call which opened the session, and ends it.
	ctx  context.Context
	conn *websocket.Conn
}

// ExecInTask starts a command in a task. The command is killed when the session ends.
func (c *Client) ExecInTask(ctx context.Context, id structs.JobID, query structs.SessionQuery, exec structs.ExecRequest) (*Session, error) {
	if err := exec.Validate(); err != nil {
		return nil, err
	}
	first := &structs.SessionMessage{Exec: &exec}
	if payload, _ := first.Encode(); len(payload) > structs.MaxSessionMessage {
		return nil, structs.Errorf(structs.CodeTooLarge, "the command takes %d bytes, and the limit is %d",
			len(payload), structs.MaxSessionMessage)
	}
	return c.openSession(ctx, jobPath(id)+"/exec", query, first)
}

// ForwardToTask opens a TCP connection to a task's port.
func (c *Client) ForwardToTask(ctx context.Context, id structs.JobID, query structs.SessionQuery) (*Session, error) {
	return c.openSession(ctx, jobPath(id)+"/forward", query, nil)
}

// FindPort says where ForwardToTask would lead, or why it would be refused, and connects to nothing.
func (c *Client) FindPort(ctx context.Context, id structs.JobID, query structs.SessionQuery) (structs.SessionTarget, error) {
	target, _, err := get[structs.SessionTarget](ctx, c, jobPath(id)+"/forward", sessionValues(query), ReadOptions{})
	return target, err
}

func sessionValues(query structs.SessionQuery) url.Values {
	values := url.Values{}
	if query.Index != nil {
		values.Set("index", strconv.Itoa(*query.Index))
	}
	if query.Port != "" {
		values.Set("port", query.Port)
	}
	return values
}

// openSession finds a server with a plain request, which is safe to repeat, so that a command is sent only once.
func (c *Client) openSession(
	ctx context.Context, path string, query structs.SessionQuery, first *structs.SessionMessage,
) (*Session, error) {
	values := sessionValues(query)
	answer, err := c.send(ctx, request{method: http.MethodGet, path: path, query: values})
	if err != nil {
		return nil, err
	} else if answer.refusal != nil {
		return nil, answer.refusal
	}

	s := &Session{ctx: ctx}
	for limited := (throttle{}); s.conn == nil; {
		var asked time.Duration
		s.conn, asked, err = c.upgrade(ctx, answer.server+path+"?"+values.Encode())
		if err != nil && !limited.wait(ctx, asked, c.options.RetryFor) {
			return nil, err
		}
	}
	s.conn.SetReadLimit(structs.MaxSessionMessage)

	if first != nil {
		err = s.send(*first)
	}
	for message := (structs.SessionMessage{}); err == nil; {
		if message, err = s.receive(); message.Started != nil {
			s.Target = *message.Started
			return s, nil
		}
	}
	return nil, cmp.Or(err, s.Close())
}

// upgrade also returns how long the server has asked the client to wait, if it has.
func (c *Client) upgrade(ctx context.Context, target string) (*websocket.Conn, time.Duration, error) {
	patient, cancel := context.WithTimeout(ctx, maxSilence)
	defer cancel()

	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	conn, response, err := websocket.Dial(patient, target, &websocket.DialOptions{ //nolint:bodyclose // The library closes it.
		HTTPClient: &http.Client{Transport: c.transport, CheckRedirect: stay},
		HTTPHeader: http.Header{"Authorization": {"Bearer " + c.token}},
	})
	if err == nil {
		return conn, 0, nil
	}

	var failure struct{ Error *structs.Error }
	if response != nil && response.Body != nil && json.NewDecoder(response.Body).Decode(&failure) == nil && failure.Error != nil {
		return nil, retryAfter(response), failure.Error
	}
	return nil, 0, cmp.Or[error](ctx.Err(), structs.Errorf(structs.CodeUnavailable, "cannot open a WebSocket: %v", err))
}

// Write sends input. It waits while the task does not read.
func (s *Session) Write(input []byte) (written int, err error) {
	for piece := range slices.Chunk(input, structs.MaxSessionData) {
		if err := s.send(structs.SessionMessage{Input: piece}); err != nil {
			return written, err
		}
		written += len(piece)
	}
	return written, nil
}

// CloseWrite ends the input. A terminal gets Ctrl-D.
func (s *Session) CloseWrite() error { return s.send(structs.SessionMessage{EOF: true}) }

// Resize sets the size of the command's terminal.
func (s *Session) Resize(size structs.TerminalSize) error {
	return s.send(structs.SessionMessage{Resize: &size})
}

// Wait copies output until the session is over, closes it, and returns a command's exit code. A connection
// writes only to stdout, calls its CloseWrite if it has one, and is over when both sides have ended their output.
func (s *Session) Wait(stdout, stderr io.Writer) (exitCode int, err error) {
	defer func() { _ = s.Close() }()

	for {
		message, err := s.receive()
		switch {
		case err != nil:
		case message.ExitCode != nil:
			return *message.ExitCode, nil
		case message.Closed:
			return 0, nil
		case len(message.Output) > 0:
			_, err = stdout.Write(message.Output)
		case len(message.Stderr) > 0:
			_, err = stderr.Write(message.Stderr)
		case message.EOF:
			if half, can := stdout.(interface{ CloseWrite() error }); can {
				err = half.CloseWrite()
			}
		}
		if err != nil {
			return 0, err
		}
	}
}

// Close ends the session at once.
func (s *Session) Close() error { return s.conn.CloseNow() }

func (s *Session) send(message structs.SessionMessage) error {
	kind := websocket.MessageText
	payload, binary := message.Encode()
	if binary {
		kind = websocket.MessageBinary
	}
	return s.broken(s.conn.Write(s.ctx, kind, payload))
}

// receive returns a message's Error as its own.
func (s *Session) receive() (structs.SessionMessage, error) {
	ctx, cancel := context.WithCancelCause(s.ctx)
	defer cancel(nil)
	defer time.AfterFunc(maxSilence, func() { cancel(errSilent) }).Stop()

	kind, payload, err := s.conn.Read(ctx)
	if err != nil {
		return structs.SessionMessage{}, s.broken(cmp.Or(context.Cause(ctx), err))
	}

	message, err := structs.DecodeSessionMessage(payload, kind == websocket.MessageBinary)
	if err != nil {
		return message, fmt.Errorf("decode the server's message: %w", err)
	} else if message.Error != nil {
		return message, message.Error
	}
	return message, nil
}

func (s *Session) broken(cause error) error {
	switch {
	case cause == nil:
		return nil
	case s.ctx.Err() != nil:
		return s.ctx.Err()
	case errors.Is(cause, io.EOF):
		return structs.Errorf(structs.CodeUnavailable, "the session broke: the server has gone")
	}
	return structs.Errorf(structs.CodeUnavailable, "the session broke: %v", cause)
}
