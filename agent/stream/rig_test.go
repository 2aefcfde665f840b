package stream

import (
	"bytes"
	"context"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/peertest"
)

// patience only keeps a broken test from hanging.
const patience = time.Minute

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatalf("no %T arrived", *new(T))
		panic("unreachable")
	}
}

// server hands the connections that it accepts to the test.
type server struct {
	t         *testing.T
	host      string
	streams   chan *peer.Conn
	callbacks chan *peer.Conn
	stop      func()
}

func newServer(t *testing.T, cluster *peertest.Cluster, address netip.Addr) *server {
	s := &server{t: t, host: address.String(), streams: make(chan *peer.Conn, 256), callbacks: make(chan *peer.Conn, 256)}
	handTo := func(test chan<- *peer.Conn) peer.Handler {
		return func(ctx context.Context, conn *peer.Conn) {
			test <- conn
			<-ctx.Done()
		}
	}

	var listener *peer.Listener
	listener, s.stop = peertest.Serve(t, address, peer.ServeConfig{Credentials: cluster.Member(peer.RoleServer, "s1")})
	listener.Handle(peer.ProtocolCallback, handTo(s.callbacks))
	listener.Handle(peer.ProtocolStream, handTo(s.streams))
	return s
}

// accept takes the next stream, checks how it opens, and answers.
func (s *server) accept(answer peer.ServerMessage) *peer.Conn {
	s.t.Helper()
	conn := receive(s.t, s.streams)
	if hello, beat := next(s.t, conn), next(s.t, conn); hello.Hello == nil || beat.Heartbeat == nil {
		s.t.Fatalf("the stream began with %+v and %+v, want a hello and a heartbeat", hello, beat)
	}
	send(s.t, conn, answer)
	return conn
}

func (s *server) welcome() *peer.Conn {
	s.t.Helper()
	return s.accept(peer.ServerMessage{Welcome: &peer.Welcome{Servers: []string{s.host}}})
}

func send(t *testing.T, conn *peer.Conn, message any) {
	t.Helper()
	if err := conn.Send(message, patience); err != nil {
		t.Fatal(err)
	}
}

func next(t *testing.T, conn *peer.Conn) (message peer.AgentMessage) {
	t.Helper()
	if err := conn.Receive(&message, patience); err != nil {
		t.Fatal(err)
	}
	return message
}

// until answers heartbeats until the wanted message comes.
func until(t *testing.T, conn *peer.Conn, wanted func(peer.AgentMessage) bool) peer.AgentMessage {
	t.Helper()
	for giveUp := time.Now().Add(patience); time.Now().Before(giveUp); {
		message := next(t, conn)
		send(t, conn, peer.ServerMessage{})
		if wanted(message) {
			return message
		}
	}
	t.Fatal("the wanted message did not come")
	panic("unreachable")
}

// machine is a Stream's surroundings: its Handler and its log.
type machine struct {
	config Config
	stream *Stream
	stop   func()
	// events gets "opened", "closed", a *peer.Desired or a []peer.Ack.
	events chan any

	mutex sync.Mutex
	log   bytes.Buffer
}

func newMachine(t *testing.T, cluster *peertest.Cluster, id string, join ...string) *machine {
	m := &machine{events: make(chan any, 256)}
	m.config = Config{
		Dir: t.TempDir(), Credentials: cluster.Member(peer.RoleMachine, id), Bind: peertest.Address(), Join: join,
		Hello: peer.Hello{Machine: id}, Handler: m, Logger: hclog.New(&hclog.LoggerOptions{Output: m}),
	}
	return m
}

func (m *machine) start(t *testing.T) *machine {
	t.Helper()
	stream, err := New(m.config)
	if err != nil {
		t.Fatal(err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { stream.Run(ctx) })

	m.stream, m.stop = stream, func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(m.stop)
	return m
}

func (m *machine) Opened()                       { m.events <- "opened" }
func (m *machine) Closed()                       { m.events <- "closed" }
func (m *machine) Desired(desired *peer.Desired) { m.events <- desired }
func (m *machine) Leased(grant *peer.LeaseGrant) { m.events <- grant }
func (m *machine) Acked(acks []peer.Ack)         { m.events <- acks }

func (m *machine) expect(t *testing.T, events ...string) {
	t.Helper()
	for _, want := range events {
		if got := receive(t, m.events); got != want {
			t.Fatalf("event = %+v, want %s", got, want)
		}
	}
}

func (m *machine) Write(line []byte) (int, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.log.Write(line)
}

func (m *machine) logged(text string) int {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return strings.Count(m.log.String(), text)
}
