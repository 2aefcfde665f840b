package consensus

import (
	"context"
	"net"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// messageTimeout bounds one exchange with a peer, and the silence of a connection from one.
const messageTimeout = 5 * time.Second

// streams gives Raft's transport the connections of one group. They all end when the group stops.
type streams struct {
	group    *Group
	accepted chan net.Conn
}

// route returns where a server is now, as an address for Dial. Connections are
// pooled by address, so those to a server's old host fall out of use at once.
func (s *streams) route(id raft.ServerID) (raft.ServerAddress, error) {
	host, ok := s.group.node.config.Resolve(string(id))
	if !ok {
		return "", structs.Errorf(structs.CodeUnavailable, "its address is not known")
	}
	return raft.ServerAddress(string(id) + "@" + host), nil
}

// Dial connects to a route. Every error has a code, which tells it from a failure on a pooled connection.
func (s *streams) Dial(route raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	id, host, _ := strings.Cut(string(route), "@")

	conn, err := s.group.node.config.Dialer.Dial(s.group.running, host, peer.ProtocolRaft, id)
	if err != nil {
		return nil, err
	}
	outbound := s.own(conn.Raw())

	var response groupResponse
	if err = conn.Send(groupRequest{Group: s.group.name}, timeout); err == nil {
		err = conn.Receive(&response, timeout)
	}
	if err == nil && response.Error != nil {
		err = response.Error
	}
	if err != nil {
		_ = outbound.Close()
		return nil, structs.Errorf(structs.CodeUnavailable, "%v", err)
	}
	return outbound, nil
}

// serve lends a connection to Raft, and returns when it has been closed.
func (s *streams) serve(ctx context.Context, conn net.Conn) {
	inbound := inboundConn{s.own(conn)}
	defer func() { _ = inbound.Close() }()

	select {
	case s.accepted <- inbound:
	case <-inbound.open.Done():
	case <-ctx.Done():
	}

	select {
	case <-inbound.open.Done():
	case <-ctx.Done():
	}
}

func (s *streams) Accept() (net.Conn, error) {
	select {
	case conn := <-s.accepted:
		return conn, nil
	case <-s.group.running.Done():
		return nil, net.ErrClosed
	}
}

// Close ends the group's connections, by stopping it.
func (s *streams) Close() error {
	s.group.stop()
	return nil
}

func (s *streams) Addr() net.Addr { return idAddress(s.group.node.id) }

type idAddress string

func (idAddress) Network() string  { return "twine" }
func (a idAddress) String() string { return string(a) }

// groupConn is a connection that closes with its group.
type groupConn struct {
	net.Conn
	open  context.Context
	close context.CancelFunc
}

func (s *streams) own(conn net.Conn) groupConn {
	open, cancel := context.WithCancel(s.group.running)
	context.AfterFunc(open, func() { _ = conn.Close() })
	return groupConn{Conn: conn, open: open, close: cancel}
}

func (c groupConn) Close() error {
	c.close()
	return c.Conn.Close()
}

// inboundConn closes after a silence. Raft reads a snapshot on its main goroutine
// with no deadline, so a leader that hung while sending would stop this server from voting.
type inboundConn struct{ groupConn }

func (c inboundConn) Read(buffer []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(messageTimeout)); err != nil {
		return 0, err
	}

	read, err := c.Conn.Read(buffer)
	if err != nil {
		_ = c.Close()
	}
	return read, err
}
