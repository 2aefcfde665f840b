package command

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"syscall"

	"github.com/twine/twine/structs"
)

// checkMemberPorts tries the member's ports before anything is started, so that
// a taken one is named plainly and no cluster is founded that cannot listen.
func checkMemberPorts(bind netip.Addr, isServer bool) error {
	ports := []uint16{structs.GossipPort}
	if isServer {
		ports = []uint16{structs.APIPort, structs.PeerPort, structs.GossipPort}
	}

	for _, port := range ports {
		if err := tryPort("tcp", bind, port); err != nil {
			return err
		}
	}
	return tryPort("udp", bind, structs.GossipPort)
}

func tryPort(network string, address netip.Addr, port uint16) error {
	var socket io.Closer
	var err error
	if where := netip.AddrPortFrom(address, port); network == "udp" {
		socket, err = net.ListenUDP(network, net.UDPAddrFromAddrPort(where))
	} else {
		socket, err = net.ListenTCP(network, net.TCPAddrFromAddrPort(where))
	}

	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("port %d on %s is already in use, perhaps by another twine agent; "+
			"stop that program, or choose another address with -bind", port, address)
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return fmt.Errorf("%s is not an address of this machine; give -bind one that is, "+
			"and use -advertise for an address that is forwarded to it", address)
	case err != nil:
		return fmt.Errorf("cannot listen: %w", err)
	}
	return socket.Close()
}
