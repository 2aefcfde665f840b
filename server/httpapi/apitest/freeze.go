package apitest

import (
	"net"
	"sync"
	"sync/atomic"
)

// freezingListener makes connections that, once it is frozen, pass nothing until it is closed.
type freezingListener struct {
	net.Listener

	frozen    atomic.Bool
	closed    chan struct{}
	closeOnce sync.Once
}

func (l *freezingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return freezingConn{Conn: conn, listener: l}, nil
}

func (l *freezingListener) Close() error {
	l.closeOnce.Do(func() { close(l.closed) })
	return l.Listener.Close()
}

func (l *freezingListener) hang() error {
	if !l.frozen.Load() {
		return nil
	}

	<-l.closed
	return net.ErrClosed
}

type freezingConn struct {
	net.Conn

	listener *freezingListener
}

func (c freezingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err := c.listener.hang(); err != nil {
		return 0, err
	}
	return n, err
}

func (c freezingConn) Write(p []byte) (int, error) {
	if err := c.listener.hang(); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
