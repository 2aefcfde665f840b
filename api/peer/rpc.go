package peer

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/twine/twine/structs"
)

// A server that is hung, or cut off, loses its connection within the sum of these.
const (
	pingInterval = 2 * time.Second
	pingTimeout  = 3 * time.Second
)

// RPCConfig is what a server needs to call others and be called.
type RPCConfig struct {
	Dialer   *Dialer
	Listener *Listener
	// Resolve returns the present host of a server. It is asked on every call, so it must be quick.
	Resolve func(id string) (host string, ok bool)
}

// RPC carries calls between servers, over one connection to each.
type RPC struct {
	config RPCConfig
	self   string

	// open ends with Close, and takes every connection and handler with it.
	open context.Context
	shut context.CancelFunc

	mu      sync.Mutex
	methods map[string]method
	links   map[string]*link
}

// NewRPC returns an RPC that serves ProtocolRPC on the listener.
func NewRPC(config RPCConfig) *RPC {
	r := &RPC{
		config:  config,
		self:    config.Dialer.Credentials.Identity().ID,
		methods: map[string]method{},
		links:   map[string]*link{},
	}
	r.open, r.shut = context.WithCancel(context.Background())

	config.Listener.Handle(ProtocolRPC, r.serve)
	return r
}

// Close drops every connection, which ends the calls on them.
func (r *RPC) Close() { r.shut() }

// Method is the name of a call, with its types:
//
//	const list = peer.Method[ListRequest, ListResponse]("jobs.list")
//
// The name is on the wire, so it is kept for good.
type Method[Request, Response any] string

// method is a handler with its types hidden.
type method struct {
	typed  any
	remote func(ctx context.Context, body []byte) (any, error)
}

// Handle sets the method's handler. Its context ends when the caller gives up,
// runs out of time or is lost.
func (m Method[Request, Response]) Handle(r *RPC, handler func(context.Context, Request) (Response, error)) {
	r.mu.Lock()
	defer r.mu.Unlock()

	r.methods[string(m)] = method{
		typed: handler,
		remote: func(ctx context.Context, body []byte) (any, error) {
			var request Request
			if err := decodeFrame(body, MaxServerFrameBytes, &request); err != nil {
				return nil, err
			}
			return handler(ctx, request)
		},
	}
}

// Call runs the method on the server with the given id, once. The handler's
// error keeps its code. With CodeUnavailable, the handler may or may not have run.
//
// A call to this server's own id goes straight to the handler, and copies nothing.
func (m Method[Request, Response]) Call(ctx context.Context, r *RPC, id string, request Request) (Response, error) {
	var response Response

	if id == r.self {
		handler, ok := r.method(string(m)).typed.(func(context.Context, Request) (Response, error))
		if !ok {
			return response, unknownMethod(string(m))
		}
		response, err := handler(context.WithValue(ctx, callerKey{}, id), request)
		return response, codeHandlerError(err)
	}

	body, err := r.call(ctx, id, string(m), request)
	if err != nil {
		return response, err
	}
	err = decodeFrame(body, MaxServerFrameBytes, &response)
	return response, err
}

type callerKey struct{}

// Caller returns, inside a handler, the id of the server that called.
func Caller(ctx context.Context) string {
	id, _ := ctx.Value(callerKey{}).(string)
	return id
}

func (r *RPC) method(name string) method {
	r.mu.Lock()
	defer r.mu.Unlock()

	return r.methods[name]
}

// Each call has a stream of its own. It carries a callHeader and the request one
// way, and a replyHeader and the response the other. Closing it early cancels the call.
type callHeader struct {
	Method string `codec:"method"`
	// Timeout is relative, because the servers' clocks may differ. Zero means none.
	Timeout time.Duration `codec:"timeout,omitempty"`
}

type replyHeader struct {
	Error *structs.Error `codec:"error,omitempty"`
}

func encodeMessage(header, body any) ([]byte, error) {
	first, err := encodeFrame(header, MaxServerFrameBytes)
	if err != nil {
		return nil, err
	}
	second, err := encodeFrame(body, MaxServerFrameBytes)
	if err != nil {
		return nil, err
	}
	return append(first, second...), nil
}

func readMessage(r io.Reader, header any) (body []byte, err error) {
	first, err := readFrame(r, MaxServerFrameBytes)
	if err != nil {
		return nil, err
	}
	if err := decodeFrame(first, MaxServerFrameBytes, header); err != nil {
		return nil, err
	}
	return readFrame(r, MaxServerFrameBytes)
}

func unknownMethod(name string) error {
	return structs.Errorf(structs.CodeUnavailable,
		"the server does not offer %q: it is still starting, or runs an older release", name)
}

// codeHandlerError keeps a handler that ran out of time from looking like a fault.
func codeHandlerError(err error) error {
	ended := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
	if ended && structs.CodeOf(err) == structs.CodeInternal {
		return unavailableError{err}
	}
	return err
}

func multiplexing() *yamux.Config {
	config := yamux.DefaultConfig()
	config.KeepAliveInterval = pingInterval
	config.ConnectionWriteTimeout = pingTimeout

	// Whatever goes wrong reaches a caller as an error.
	config.LogOutput = io.Discard
	return config
}
