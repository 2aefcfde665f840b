package supervisor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twine/twine/structs"
)

const (
	firstRetryDelay = 50 * time.Millisecond
	maxRetryDelay   = 5 * time.Second
)

var errClosed = structs.Errorf(structs.CodeUnavailable, "the link to the supervisor is closed")

func (c *Client) current() *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session
}

// connected waits for a session that is not known to be broken.
func (c *Client) connected(ctx context.Context) (*session, error) {
	for {
		session := c.current()
		select {
		case <-session.broken:
		default:
			return session, nil
		}

		select {
		case <-session.replaced:
		case <-c.done:
			return nil, errClosed
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for the supervisor: %w", ctx.Err())
		}
	}
}

// repeat sends an idempotent request until a supervisor answers it.
func (c *Client) repeat(ctx context.Context, req request) error {
	for {
		session, err := c.connected(ctx)
		if err != nil {
			return err
		}
		if _, err := session.call(ctx, req); !errors.Is(err, errBroken) {
			return err
		}
	}
}

func (c *Client) stayConnected(ctx context.Context, session *session) {
	defer close(c.done)

	for {
		err := session.receive(ctx, c.updates)
		if ctx.Err() != nil || session.finished.Load() {
			return
		}
		c.config.Logger.Warn("lost the supervisor; tasks go on while another starts",
			"pid", session.info.PID, "error", err)

		next := c.reconnect(ctx)
		if next == nil {
			return
		}
		c.mu.Lock()
		c.session = next
		c.mu.Unlock()
		close(session.replaced)
		session = next
	}
}

// reconnect returns nil only when ctx ends.
func (c *Client) reconnect(ctx context.Context) *session {
	for delay := firstRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		session, err := openSession(ctx, c.config, c.updates)
		if err == nil {
			return session
		}
		if ctx.Err() == nil {
			c.config.Logger.Error("cannot reach the supervisor", "error", err, "retry_in", delay)
		}

		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return nil
		}
	}
}
