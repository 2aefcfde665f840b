package stream

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

const (
	// maxCalls bounds the calls that are served at once.
	maxCalls = 64
	// maxCallbacks leaves room beyond them for commands, and for connections that only say no.
	maxCallbacks = 2 * maxCalls
)

// callbacks answers each Summons on a connection of its own, which may outlive the stream.
type callbacks struct {
	config *Config
	dialer *peer.Dialer

	count   atomic.Int32
	running sync.WaitGroup
}

func (c *callbacks) answer(ctx context.Context, summons peer.Summons) {
	count := c.count.Add(1)
	if count > maxCallbacks {
		c.count.Add(-1)
		return
	}

	c.running.Go(func() {
		defer c.count.Add(-1)
		if err := c.call(ctx, summons, count > maxCalls); err != nil {
			c.config.Logger.Debug("a callback ended early", "host", summons.Host, "error", err)
		}
	})
}

func (c *callbacks) call(ctx context.Context, summons peer.Summons, busy bool) error {
	conn, err := c.dialer.Dial(ctx, summons.Host, peer.ProtocolCallback, "")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	if err := conn.Send(peer.Callback{Ticket: summons.Ticket}, peer.StreamTimeout); err != nil {
		return err
	}
	var call peer.Call
	if err := conn.Receive(&call, peer.StreamTimeout); err != nil {
		return err
	}
	switch {
	case call.Exec != nil:
		return conn.Send(c.config.Exec(ctx, *call.Exec), peer.StreamTimeout) // Readers of logs do not keep it waiting.
	case call.Session != nil:
		return c.callSession(ctx, conn, *call.Session)
	case call.Usage != nil && busy:
		return conn.Send(peer.UsageResult{Problem: fmt.Sprintf("it already serves %d readers", maxCalls)}, peer.StreamTimeout)
	case call.Usage != nil:
		return conn.Send(c.config.Measure(ctx, *call.Usage), peer.StreamTimeout)
	case call.Inventory != nil && c.config.Recovery != nil:
		return c.sendInventory(conn)
	case call.Image != nil:
	case call.Logs == nil:
		return nil
	case busy:
		return refuseLogs(conn, call.Logs, fmt.Sprintf("its machine already serves %d readers of logs", maxCalls))
	}

	// The server sends nothing more, so this returns when it has lost interest.
	go func() {
		_ = conn.Receive(new(peer.Call), 0)
		cancel()
	}()

	if call.Image != nil {
		return c.config.ServeImages(ctx, *call.Image, func(result peer.ImageResult) error { return conn.Send(result, peer.StreamTimeout) })
	}

	// The reader may be a person with a pager, so a send has no timeout.
	err = c.config.ServeLogs(ctx, *call.Logs, func(batch peer.LogBatch) error { return conn.Send(batch, 0) })
	if err != nil && ctx.Err() == nil {
		return refuseLogs(conn, call.Logs, err.Error())
	}
	return err
}

func refuseLogs(conn *peer.Conn, call *peer.LogsCall, problem string) error {
	batch := peer.LogBatch{CaughtUp: true, Done: true}
	for _, run := range call.Runs {
		batch.Lines = append(batch.Lines, structs.LogLine{Index: run.Task.Index, Run: run.Run, Problem: problem})
	}
	return conn.Send(batch, peer.StreamTimeout)
}
