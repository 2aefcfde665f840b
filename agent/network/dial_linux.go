package network

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/driver"
)

// DialInside connects to a TCP port in the network namespace at path, on whichever of its addresses listens.
func DialInside(ctx context.Context, path string, port int) (conn net.Conn, err error) {
	namespace, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = namespace.Close() }()

	// A socket stays in the namespace of the thread that made it.
	driver.OnDisposableThread(func() {
		if err = os.NewSyscallError("setns", unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)); err != nil {
			return
		}
		var own []net.Addr
		if own, err = net.InterfaceAddrs(); err != nil {
			return
		}

		var addresses []netip.Addr
		for _, address := range own {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				addresses = append(addresses, prefix.Addr())
			}
		}
		conn, err = DialFirst(ctx, addresses, port)
	})
	return conn, err
}

// DialFirst tries the addresses in turn, on the caller's goroutine. Its error is that of the first.
func DialFirst(ctx context.Context, addresses []netip.Addr, port int) (net.Conn, error) {
	failure := errors.New("there is no address")
	for i, address := range addresses {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", netip.AddrPortFrom(address, uint16(port)).String())
		if err == nil {
			return conn, nil
		}
		if i == 0 {
			failure = err
		}
	}
	return nil, failure
}
