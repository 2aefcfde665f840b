package peer

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/yamux"

	"github.com/twine/twine/structs"
)

// maxCallsPerServer bounds the handlers that run at once for one caller.
const maxCallsPerServer = 8192

func (r *RPC) serve(ctx context.Context, conn *Conn) {
	session, err := yamux.Server(conn.Raw(), multiplexing())
	if err != nil {
		return
	}
	defer context.AfterFunc(r.open, func() { _ = conn.Close() })()

	var calls sync.WaitGroup
	defer calls.Wait()
	defer func() { _ = session.Close() }()

	ctx = context.WithValue(ctx, callerKey{}, conn.Identity().ID)

	var running atomic.Int64
	for {
		stream, err := session.AcceptStream()
		if err != nil {
			return
		}

		// The caller takes a stream that closes unanswered as CodeUnavailable.
		if running.Load() >= maxCallsPerServer {
			_ = stream.Close()
			continue
		}

		running.Add(1)
		calls.Go(func() {
			defer running.Add(-1)
			r.serveCall(ctx, stream)
		})
	}
}

func (r *RPC) serveCall(ctx context.Context, stream *yamux.Stream) {
	defer func() { _ = stream.Close() }()

	var header callHeader
	body, err := readMessage(stream, &header)
	if err != nil {
		return
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// The caller sends nothing more, so this ends when it hangs up or is lost.
	go func() {
		_, _ = io.Copy(io.Discard, stream)
		cancel()
	}()

	response, err := r.dispatch(ctx, header, body)

	var reply []byte
	if err == nil {
		reply, err = encodeMessage(replyHeader{}, response)
	}
	if err != nil {
		reply, _ = encodeMessage(replyHeader{Error: structs.AsError(codeHandlerError(err))}, nil)
	}

	// If the reply is lost, the caller sees the stream end.
	_, _ = stream.Write(reply)
}

func (r *RPC) dispatch(ctx context.Context, header callHeader, body []byte) (any, error) {
	handler := r.method(header.Method).remote
	if handler == nil {
		return nil, unknownMethod(header.Method)
	}

	if header.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, header.Timeout)
		defer cancel()
	}
	return handler(ctx, body)
}
