package server_test

import (
	"context"
	"io"
	"net"
	"net/netip"
	"slices"
	"testing"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/peer/peertest"
	"github.com/twine/twine/server"
	"github.com/twine/twine/structs"
)

// relayPort passes connections on from one address to another, and drops them all when ctx ends.
func relayPort(ctx context.Context, t *testing.T, from, to netip.Addr, port uint16) {
	listener := must(net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(from, port))))(t)
	context.AfterFunc(ctx, func() { _ = listener.Close() })

	pass := func(into, out net.Conn) {
		defer context.AfterFunc(ctx, func() { _ = into.Close() })()
		_, _ = io.Copy(into, out)
		_ = into.Close()
	}
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			if called, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(netip.AddrPortFrom(to, port))); err != nil {
				_ = caller.Close()
			} else {
				go pass(caller, called)
				go pass(called, caller)
			}
		}
	}()
}

func TestALeaderThatDialsButCannotBeCalledStepsDownBeforeItBlamesMachines(t *testing.T) {
	open, shut := context.WithCancel(t.Context())
	defer shut()

	c := newCluster(t, 3, func(config *server.Config) {
		if config.Name == "s0" {
			config.Advertise = peertest.Address()
			relayPort(open, t, config.Advertise, config.Bind, structs.PeerPort)
			relayPort(t.Context(), t, config.Advertise, config.Bind, structs.GossipPort)
		}
	})
	c.joinMachine("m").connect(c.host(1))
	client := c.client(1)
	eventually(t, "the machine is ready", func() bool {
		machines, _, err := client.Machines(t.Context(), structs.MachineQuery{}, api.ReadOptions{})
		return err == nil && len(machines) == 1 && machines[0].State == structs.MachineReady
	})

	shut()
	eventually(t, "others lead", func() bool {
		shards, _, err := client.Shards(t.Context(), api.ReadOptions{})
		servers, _, _ := client.Servers(t.Context(), api.ReadOptions{})
		return err == nil && shards[0].Leader != "" && shards[0].Leader != "s0" &&
			slices.ContainsFunc(servers, func(s structs.Server) bool { return s.Leader && s.Name != "s0" })
	})

	must(client.SubmitJobs(t.Context(), jobsOf(service("web", 0)), api.WriteOptions{}))(t)
	for event, err := range client.Events(t.Context(), structs.EventQuery{Type: "machine.down"}) {
		t.Fatalf("got %+v, %v", event, err)
	}
}
