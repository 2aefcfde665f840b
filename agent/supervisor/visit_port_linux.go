package supervisor

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/network"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

const dialPatience = 5 * time.Second

// connect carries one connection, until both of its directions have ended or the caller has gone.
func (v *visitor) connect(ctx context.Context, port int) error {
	conn, err := v.dial(ctx, port)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	v.sendStarted()

	inputEnded := make(chan struct{})
	endInput := sync.OnceFunc(func() {
		_ = conn.CloseWrite()
		close(inputEnded)
	})
	go v.listen(func(message structs.SessionMessage) {
		if _, err := conn.Write(message.Input); err != nil || message.EOF {
			endInput()
		}
	})

	if err := v.pass(conn, false); err != nil {
		return structs.Errorf(structs.CodeConflict, "the connection to port %d of %s broke: %v", port, v.run.key.Task, peer.NetworkCause(err))
	}
	if err := v.Send(structs.SessionMessage{EOF: true}); err != nil {
		return err
	}

	select {
	case <-inputEnded:
	case <-ctx.Done():
	case <-v.run.alive.Done():
	}
	return v.Send(structs.SessionMessage{Closed: true})
}

func (v *visitor) dial(ctx context.Context, port int) (*net.TCPConn, error) {
	r := v.run
	if _, admitted := r.admitExec(); !admitted {
		return nil, v.notRunning()
	}
	defer r.execs.Add(-1)

	ctx, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	defer context.AfterFunc(r.alive, cancel)()

	var conn net.Conn
	var err error
	if r.spec.Bridged() {
		conn, err = network.DialInside(ctx, network.Namespace(r.containerDir()), port)
	} else {
		addresses := []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
		if own, err := netip.ParseAddr(r.spec.Env["TWINE_IP"]); err == nil {
			addresses = append([]netip.Addr{own}, addresses...)
		}
		conn, err = network.DialFirst(ctx, addresses, port)
	}

	if tcp, connected := conn.(*net.TCPConn); connected {
		return tcp, nil
	}
	if errors.Is(err, unix.ECONNREFUSED) {
		return nil, structs.Errorf(structs.CodeConflict, "nothing in %s listens on port %d", r.key.Task, port)
	}
	return nil, structs.Errorf(structs.CodeConflict, "cannot connect to port %d of %s: %v", port, r.key.Task, peer.NetworkCause(err))
}
