package gossip

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/twine/twine/structs"
)

// transport is memberlist's own, except that it dials from the bound address,
// so that a firewall sees one address for a member.
type transport struct {
	*memberlist.NetTransport

	// ctx ends the dials in progress when the pool closes.
	ctx  context.Context
	bind netip.Addr
}

func listen(ctx context.Context, bind netip.Addr, logger *log.Logger) (memberlist.Transport, error) {
	if !bind.IsValid() {
		return nil, errors.New("gossip needs an address to bind")
	}

	// memberlist turns the cause of a failed bind into text, so find it out first.
	if err := CheckPort(bind); err != nil {
		return nil, err
	}

	inner, err := memberlist.NewNetTransport(&memberlist.NetTransportConfig{
		BindAddrs: []string{bind.String()},
		BindPort:  structs.GossipPort,
		Logger:    logger,
	})
	if err != nil {
		return nil, fmt.Errorf("listen for gossip: %w", err)
	}
	return &transport{NetTransport: inner, ctx: ctx, bind: bind}, nil
}

// CheckPort says whether the gossip port can be bound, for a member that does not know its pool yet.
func CheckPort(bind netip.Addr) error {
	address := netip.AddrPortFrom(bind, structs.GossipPort)

	err := tryBind(address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("the gossip port %s is taken: stop the program that holds it, or -bind another address", address)
	}
	if err != nil {
		return fmt.Errorf("cannot listen for gossip: %w", err)
	}
	return nil
}

func tryBind(address netip.AddrPort) error {
	stream, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	if err != nil {
		return err
	}
	packets, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(address))
	if err != nil {
		return errors.Join(err, stream.Close())
	}
	return errors.Join(stream.Close(), packets.Close())
}

func (t *transport) DialTimeout(address string, timeout time.Duration) (net.Conn, error) {
	dialer := net.Dialer{Timeout: timeout}
	if !t.bind.IsUnspecified() {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(t.bind, 0))
	}
	return dialer.DialContext(t.ctx, "tcp", address)
}

func (t *transport) DialAddressTimeout(address memberlist.Address, timeout time.Duration) (net.Conn, error) {
	return t.DialTimeout(address.Addr, timeout)
}
