package stream

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/peertest"
	"github.com/twine/twine/structs"
)

func desired(machine string, sent specs, uses ...structs.SpecHash) peer.ServerMessage {
	set := &peer.Desired{Machine: machine, Specs: sent}
	for _, hash := range uses {
		set.Assignments = append(set.Assignments, peer.Assignment{Spec: hash})
	}
	return peer.ServerMessage{Desired: set}
}

func TestAStreamCarriesSetsReportsAndAGoodbye(t *testing.T) {
	t.Parallel()
	cluster := peertest.NewCluster(t)
	s := newServer(t, cluster, peertest.Address())
	m := newMachine(t, cluster, "m1", s.host)
	m.config.Goodbye = true
	m.start(t)

	conn := s.welcome()
	m.expect(t, "opened")

	send(t, conn, desired("another", nil))
	send(t, conn, desired("m1", specs{"a": {User: "a"}, "b": {User: "b"}}, "a", "b"))
	send(t, conn, desired("m1", specs{"c": {User: "c"}}, "a", "c"))
	receive(t, m.events)
	if got := receive(t, m.events).(*peer.Desired).Specs; len(got) != 2 || got["a"].User != "a" || got["c"].User != "c" {
		t.Errorf("specs = %+v, want a and c", got)
	}

	m.stream.Send(peer.Reports{Machine: "m1", Reports: []peer.Report{{Sequence: 7}}})
	until(t, conn, func(message peer.AgentMessage) bool { return message.Reports != nil })
	send(t, conn, peer.ServerMessage{Acks: &peer.Acks{Machine: "m1", Acks: []peer.Ack{{Sequence: 7}}}})
	if acks := receive(t, m.events).([]peer.Ack); acks[0].Sequence != 7 {
		t.Errorf("acks = %+v", acks)
	}

	// Only the previous set's specs may be left out. The machine starts afresh.
	send(t, conn, desired("m1", nil, "b"))
	conn = s.welcome()
	m.expect(t, "closed", "opened")

	// The server never hangs up, and the machine stops all the same.
	m.stop()
	for next(t, conn).Goodbye == nil {
	}
}

func TestEachKindOfSetKeepsItsOwnSpecs(t *testing.T) {
	t.Parallel()
	cluster := peertest.NewCluster(t)
	s := newServer(t, cluster, peertest.Address())
	m := newMachine(t, cluster, "m1", s.host)
	m.start(t)

	conn := s.welcome()
	m.expect(t, "opened")

	send(t, conn, peer.ServerMessage{Specs: specs{"f": {User: "f"}}})
	for _, sent := range []specs{{"a": {User: "a"}}, nil} {
		fleet := desired("m1", nil, "f").Desired
		fleet.Fleet = true
		send(t, conn, peer.ServerMessage{FleetDesired: fleet})
		send(t, conn, desired("m1", sent, "a"))

		for _, hash := range []structs.SpecHash{"f", "a"} {
			if got := receive(t, m.events).(*peer.Desired); got.Fleet != (hash == "f") || got.Specs[hash].User != string(hash) {
				t.Errorf("got %+v, want the set of %s", got, hash)
			}
		}
	}
}

func TestASilentServerIsLeftForOneThatItToldOf(t *testing.T) {
	t.Parallel()
	cluster := peertest.NewCluster(t)
	first, second := newServer(t, cluster, peertest.Address()), newServer(t, cluster, peertest.Address())
	m := newMachine(t, cluster, "m1", first.host).start(t)

	servers := []string{first.host, second.host}
	first.accept(peer.ServerMessage{Welcome: &peer.Welcome{Servers: servers}})
	receive(t, second.streams)
	m.expect(t, "opened", "closed")

	if stored := m.config.Credentials.Servers(); !slices.Equal(stored, servers) {
		t.Errorf("stored servers = %v, want %v", stored, servers)
	}
}

func TestAHungServerDoesNotHoldUpTheOthers(t *testing.T) {
	t.Parallel()
	cluster := peertest.NewCluster(t)
	hungAddress, lateAddress := peertest.Address(), peertest.Address()
	hung, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(hungAddress, structs.PeerPort)))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = hung.Close() }()

	m := newMachine(t, cluster, "m1", hungAddress.String(), lateAddress.String()).start(t)
	stuck, err := hung.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = stuck.Close() }()

	newServer(t, cluster, lateAddress).welcome()
	m.expect(t, "opened")
	if m.logged("does not answer") > 0 {
		t.Error("the machine waited for the hung server's dial to time out")
	}
}

func TestAnotherClusterIsNamedOnceAndNeverJoined(t *testing.T) {
	t.Parallel()
	cluster := peertest.NewCluster(t)
	own, foreign := newServer(t, cluster, peertest.Address()), newServer(t, peertest.NewCluster(t), peertest.Address())
	m := newMachine(t, cluster, "m1", own.host, foreign.host).start(t)

	// The server that just failed is tried last, so each round dials the foreign one.
	for range 3 {
		_ = own.welcome().Close()
	}
	if named := m.logged("belongs to another cluster"); named != 1 || len(foreign.streams) > 0 {
		t.Errorf("named %d times and joined %d times, want 1 and 0", named, len(foreign.streams))
	}
}

func TestARefusalIsLoggedOnceAndRetriedSlowly(t *testing.T) {
	m := newMachine(t, peertest.NewCluster(t), "m1")
	s, err := New(m.config)
	if err != nil {
		t.Fatal(err)
	}

	for _, host := range []string{"first", "second", "first"} {
		s.noteEnd(host, refusal{structs.Errorf(structs.CodeConflict, "a clone holds this identity")})
		if pause := s.backOff.next(); pause <= longestPause {
			t.Errorf("pause after a refusal = %s", pause)
		}
	}
	if count := m.logged("a clone holds this identity"); count != 1 {
		t.Errorf("the refusal was logged %d times", count)
	}

	for range 20 {
		s.noteEnd("first", refusal{structs.Errorf(structs.CodeUnavailable, "no leader")})
		if pause := s.backOff.next(); pause > longestPause {
			t.Errorf("pause after a server shed its streams = %s", pause)
		}
	}
}

func TestARefusalEndsTheStreamAndIsNoEmptySet(t *testing.T) {
	t.Parallel()
	cluster := peertest.NewCluster(t)
	s := newServer(t, cluster, peertest.Address())
	m := newMachine(t, cluster, "m1", s.host).start(t)

	conn := s.accept(peer.ServerMessage{Refusal: structs.Errorf(structs.CodeForbidden, "it was removed")})
	for giveUp := time.Now().Add(patience); conn.Receive(new(peer.AgentMessage), time.Until(giveUp)) == nil; {
	}
	s.welcome()
	m.expect(t, "opened")
	if count := m.logged("it was removed"); count != 1 {
		t.Errorf("the refusal was logged %d times", count)
	}
}

func TestCallbacksAreServedUpToALimit(t *testing.T) {
	t.Parallel()
	cluster := peertest.NewCluster(t)
	s := newServer(t, cluster, peertest.Address())
	m := newMachine(t, cluster, "m1", s.host)
	ended := make(chan struct{}, maxCallbacks)
	m.config.ServeLogs = func(ctx context.Context, _ peer.LogsCall, send func(peer.LogBatch) error) error {
		defer func() { ended <- struct{}{} }()
		err := send(peer.LogBatch{Lines: []structs.LogLine{{Text: "hello"}}})
		<-ctx.Done()
		return err
	}
	m.start(t)
	stream := s.welcome()

	call := func() (*peer.Conn, structs.LogLine) {
		send(t, stream, peer.ServerMessage{Summons: &peer.Summons{Machine: "m1", Host: s.host, Ticket: "t"}})
		conn := receive(t, s.callbacks)
		send(t, conn, peer.Call{Logs: &peer.LogsCall{Runs: make([]peer.TaskRun, 1)}})

		var callback peer.Callback
		var batch peer.LogBatch
		if conn.Receive(&callback, patience) != nil || callback.Ticket != "t" || conn.Receive(&batch, patience) != nil {
			t.Fatalf("callback = %+v, batch = %+v", callback, batch)
		}
		return conn, batch.Lines[0]
	}

	var conn *peer.Conn
	for range maxCalls {
		var line structs.LogLine
		if conn, line = call(); line.Text != "hello" {
			t.Fatalf("line = %+v", line)
		}
	}
	if _, line := call(); line.Problem == "" {
		t.Errorf("past the limit, line = %+v", line)
	}

	_ = conn.Close()
	receive(t, ended)
}
