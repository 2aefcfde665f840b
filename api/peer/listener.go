package peer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/structs"
)

// acceptPause lets a passing fault, such as a full table of open files, clear.
const acceptPause = 100 * time.Millisecond

// Handler serves one connection, which is closed when it returns. When the
// listener stops, the context ends and the connection is closed under it.
type Handler func(ctx context.Context, conn *Conn)

// JoinHandler answers a join. The caller has proved nothing but what is in its request.
type JoinHandler func(ctx context.Context, request JoinRequest, from netip.Addr) JoinResponse

// Stranger is a caller that says that it is a member of another cluster. Only
// that cluster's authority could prove it, so it is a claim that anyone can make.
type Stranger struct {
	Cluster  string
	Protocol Protocol
	Address  netip.Addr
}

// ServeConfig is what a Listener needs to serve. Only Credentials is required.
type ServeConfig struct {
	// Credentials are an enrolled server's.
	Credentials *Credentials
	// Admit may refuse a member whose certificate is good. The dialer gets its error, with the code.
	Admit func(Identity) error
	// Renew answers a member whose certificate has lapsed, or a server that asks for the newest keys.
	Renew RenewHandler
	// Foreign is told of each dial from another cluster. It must not block.
	Foreign func(Stranger)
	Logger  hclog.Logger
}

// Listener is a server's peer port.
type Listener struct {
	socket *net.TCPListener
	lobby  *lobby

	mu       sync.Mutex
	handlers map[Protocol]Handler
	// members holds each open connection of a member, with the check that it must go on passing.
	members map[*Conn]func(Identity) error
}

// Listen binds the peer port. It needs no credentials, so that a taken port
// shows before the server joins anything. Callers wait until Serve.
func Listen(address netip.Addr) (*Listener, error) {
	endpoint := netip.AddrPortFrom(address, structs.PeerPort)

	socket, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(endpoint))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("the peer port %s is taken: stop what holds it, or -bind another address (%w)",
			endpoint, syscall.EADDRINUSE)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen for peers on %s: %w", endpoint, NetworkCause(err))
	}

	return &Listener{
		socket:   socket,
		lobby:    newLobby(maxUnproven, maxUnprovenPerAddress),
		handlers: map[Protocol]Handler{},
		members:  map[*Conn]func(Identity) error{},
	}, nil
}

// Handle sets the handler of a protocol, before or during Serve. Until it has
// one, the protocol is refused with CodeUnavailable.
func (l *Listener) Handle(protocol Protocol, handler Handler) {
	l.mu.Lock()
	defer l.mu.Unlock()

	l.handlers[protocol] = handler
}

// HandleJoin sets the handler of joins. Its context has a deadline.
func (l *Listener) HandleJoin(handler JoinHandler) {
	l.Handle(ProtocolJoin, func(ctx context.Context, conn *Conn) {
		var request JoinRequest
		if err := conn.Receive(&request, handshakeTimeout); err != nil {
			if structs.CodeOf(err) != structs.CodeInternal {
				_ = conn.Send(JoinResponse{Error: structs.AsError(err)}, handshakeTimeout)
			}
			return
		}

		ctx, cancel := context.WithTimeout(ctx, joinTimeout)
		defer cancel()

		// A joiner that misses the answer asks again.
		_ = conn.Send(handler(ctx, request, conn.RemoteAddress()), handshakeTimeout)
	})
}

// Serve accepts connections until ctx ends or Close is called. Then it frees the
// port, closes every connection and waits for the handlers.
func (l *Listener) Serve(ctx context.Context, config ServeConfig) {
	if config.Logger == nil {
		config.Logger = hclog.NewNullLogger()
	}
	if config.Admit == nil {
		config.Admit = func(Identity) error { return nil }
	}

	var handlers sync.WaitGroup
	defer handlers.Wait()
	defer func() { _ = l.Close() }()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = l.Close() })

	for failing := false; ; {
		raw, err := l.socket.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			if !failing {
				config.Logger.Warn("cannot accept connections from peers", "error", err)
			}
			failing = true
			time.Sleep(acceptPause)
			continue
		}
		failing = false

		leave, ok := l.lobby.enter(ctx, addressOf(raw.RemoteAddr()))
		if !ok {
			_ = raw.Close()
			continue
		}
		handlers.Go(func() { l.serveConn(ctx, &config, raw, leave) })
	}
}

// Recheck asks Admit again about every open connection, and closes those that it now refuses.
func (l *Listener) Recheck() {
	l.mu.Lock()
	members := maps.Clone(l.members)
	l.mu.Unlock()

	for conn, admit := range members {
		if admit(conn.identity) != nil {
			_ = conn.Close()
		}
	}
}

// Distrust closes the connections that servers opened with a certificate from an authority that the credentials no
// longer trust. Machines' may stay: each is held to the key on record, whoever signed for it.
func (l *Listener) Distrust(credentials *Credentials) {
	l.mu.Lock()
	members := maps.Clone(l.members)
	l.mu.Unlock()

	for conn := range members {
		if conn.identity.Role == RoleServer && !signedBy(conn.chain(), credentials.current.Load().roots) {
			_ = conn.Close()
		}
	}
}

// Close frees the port, and makes Serve return. It may be called again.
func (l *Listener) Close() error {
	if err := l.socket.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}
