package harness

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const proxyTimeout = 2 * time.Second

// serveProxy starts an HTTP proxy on loopback whose tunnels begin inside the namespace.
func (n *namespace) serveProxy() *url.URL {
	n.cluster.t.Helper()

	listener, err := net.Listen("tcp", net.JoinHostPort(RandomAddress(), "0"))
	n.cluster.check(err)

	server := &http.Server{Handler: http.HandlerFunc(n.tunnel), ReadHeaderTimeout: proxyTimeout}
	go func() { _ = server.Serve(listener) }()
	n.cluster.t.Cleanup(func() { _ = server.Close() })
	return &url.URL{Scheme: "http", Host: listener.Addr().String()}
}

func (n *namespace) tunnel(w http.ResponseWriter, request *http.Request) {
	far, err := n.dial(request.Host)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer func() { _ = far.Close() }()

	near, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = near.Close() }()

	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(far, near)
		_ = far.Close()
	}()
	_, _ = io.Copy(near, far)
}

// dial connects to an IP address and port from inside the namespace.
func (n *namespace) dial(address string) (conn net.Conn, err error) {
	err = inNetworkOf(n.holder.PID, func() (err error) {
		conn, err = net.DialTimeout("tcp", address, proxyTimeout)
		return err
	})
	return conn, err
}

// ListenUDP opens a socket in the network of a process of a separated cluster, until the test ends.
func (c *Cluster) ListenUDP(pid, port int) (conn *net.UDPConn) {
	c.t.Helper()
	c.check(inNetworkOf(pid, func() (err error) {
		conn, err = net.ListenUDP("udp4", &net.UDPAddr{Port: port})
		return err
	}))
	c.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// inNetworkOf calls open in a process's network namespace, where the sockets that it makes then stay.
func inNetworkOf(pid int, open func() error) error {
	handle, err := os.Open(networkOf(pid))
	if err != nil {
		return err
	}
	defer func() { _ = handle.Close() }()

	// The thread stays locked, so that it ends with this goroutine and carries no other into the namespace.
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()

		if err = unix.Setns(int(handle.Fd()), unix.CLONE_NEWNET); err == nil {
			err = open()
		}
	}()
	<-done
	return err
}
