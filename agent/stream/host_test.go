package stream

import (
	"testing"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/peertest"
	"github.com/twine/twine/structs"
)

func TestARebootIsAnnouncedAndTheStreamReturnsIfItIsCalledOff(t *testing.T) {
	cluster := peertest.NewCluster(t)
	server := newServer(t, cluster, peertest.Address())
	m := newMachine(t, cluster, "m", server.host).start(t)
	conn := server.welcome()

	m.stream.SetHost(&structs.HostStatus{Serial: 1, State: structs.HostRebooting})
	until(t, conn, func(message peer.AgentMessage) bool {
		return message.Heartbeat != nil && rebooting(message.Heartbeat.Host)
	})
	if message := next(t, conn); message.Goodbye == nil {
		t.Fatalf("after the beat comes %+v, want a goodbye", message)
	}
	_ = conn.Close()
	if m.stream.AwaitFarewell(t.Context()); m.logged("no server has heard") > 0 {
		t.Fatal("the farewell has not been noticed")
	}

	// A stream that was opened any sooner would begin with the old status.
	m.stream.SetHost(&structs.HostStatus{Serial: 1, State: structs.HostFailed})
	conn = receive(t, server.streams)
	if _, beat := next(t, conn), next(t, conn); beat.Heartbeat.Host.State != structs.HostFailed {
		t.Fatalf("the next stream begins with %+v", beat.Heartbeat.Host)
	}
}

func TestNewAbilitiesGoOutInANewHello(t *testing.T) {
	cluster := peertest.NewCluster(t)
	server := newServer(t, cluster, peertest.Address())
	m := newMachine(t, cluster, "m", server.host).start(t)
	server.welcome()

	m.stream.SetAbilities(structs.HostAbilities{Can: map[string][]string{"kernel": {"6.12.1"}}})
	if hello := next(t, receive(t, server.streams)).Hello; len(hello.Facts.Host.Can["kernel"]) != 1 {
		t.Fatalf("the next hello is %+v", hello)
	}
}
