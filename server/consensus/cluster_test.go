package consensus

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/peertest"
	"github.com/twine/twine/fsm"
)

// giveUp only keeps a broken test from hanging.
const giveUp = time.Minute

// ledger is a machine that lists its commands, and answers each with its own text.
type ledger struct {
	mu    sync.Mutex
	state ledgerState

	restores atomic.Int64
	// poison, if set, is a command that this replica cannot apply.
	poison atomic.Pointer[string]
}

type ledgerState struct {
	Commands []string
	Terms    []uint64
	Index    uint64
}

func (l *ledger) Apply(entries []fsm.Entry) ([][]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()

	var answers [][]byte
	for _, entry := range entries {
		command, _, _ := strings.Cut(string(entry.Data), " ")
		if poison := l.poison.Load(); poison != nil && command == *poison {
			return nil, errors.New("unknown command")
		}
		if entry.Index <= l.state.Index {
			return nil, errors.New("an entry was applied twice")
		}

		l.state.Commands = append(l.state.Commands, strings.Clone(command))
		l.state.Terms = append(l.state.Terms, entry.Term)
		l.state.Index = entry.Index
		answers = append(answers, []byte(command))
	}
	return answers, nil
}

func (l *ledger) view() ledgerState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

func (l *ledger) has(command string) bool { return slices.Contains(l.view().Commands, command) }
func (l *ledger) Applied() uint64         { return l.view().Index }

func (l *ledger) Snapshot() func(io.Writer) error {
	state := l.view()
	return func(w io.Writer) error { return json.NewEncoder(w).Encode(state) }
}

func (l *ledger) Restore(r io.Reader) error {
	var state ledgerState
	if err := json.NewDecoder(r).Decode(&state); err != nil {
		return err
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.state = state
	l.restores.Add(1)
	return nil
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// cluster is servers in this process that talk over TLS on loopback.
type cluster struct {
	t         testing.TB
	ctx       context.Context
	authority *peertest.Cluster
	hosts     sync.Map
	// tune changes the limits of each server as it starts.
	tune func(*limits)
}

type server struct {
	*Group
	cluster *cluster
	id, dir string
	address netip.Addr
	// wrapDisk, if set, comes between the server and its log file.
	wrapDisk func(disk) disk

	ledger   *ledger
	lines    *logBuffer
	registry *prometheus.Registry
	fatal    chan error
	unplug   func()
}

func newCluster(t testing.TB) *cluster {
	ctx, cancel := context.WithTimeout(context.Background(), giveUp)
	t.Cleanup(cancel)
	return &cluster{t: t, ctx: ctx, authority: peertest.NewCluster(t), tune: func(*limits) {}}
}

func (c *cluster) resolve(id string) (string, bool) {
	host, ok := c.hosts.Load(id)
	text, _ := host.(string)
	return text, ok
}

func (c *cluster) server(id string) *server {
	return &server{cluster: c, id: id, dir: c.t.TempDir(), address: peertest.Address()}
}

// three returns three voters, of which the first founded the group.
func (c *cluster) three() (*server, *server, *server) {
	a, b, d := c.server("a").start(true), c.server("b").start(false), c.server("c").start(false)
	c.reconcile([]string{"a", "b", "c"}, a, b, d)

	for _, s := range []*server{a, b, d} {
		check(c.t, s.Sync(c.ctx))
		c.eventually("all to know that they vote", func() bool { return len(s.voters()) == 3 })
	}
	return a, b, d
}

func (c *cluster) reconcile(wanted []string, servers ...*server) {
	c.t.Helper()
	c.eventually("the wanted membership", func() bool {
		done, _ := c.leader(servers...).Reconcile(c.ctx, Seats{Servers: wanted})
		return done
	})
}

func (c *cluster) leader(servers ...*server) (leader *server) {
	c.t.Helper()
	c.eventually("a leader", func() bool {
		for _, s := range servers {
			if s.Leader() == s.id {
				leader = s
			}
		}
		return leader != nil
	})
	return leader
}

// roles returns the leader, and then the others.
func (c *cluster) roles(a, b, d *server) (*server, *server, *server) {
	leader := c.leader(a, b, d)
	others := slices.DeleteFunc([]*server{a, b, d}, func(s *server) bool { return s == leader })
	return leader, others[0], others[1]
}

func (c *cluster) eventually(what string, holds func() bool) {
	c.t.Helper()

	for !holds() {
		select {
		case <-time.After(2 * time.Millisecond):
		case <-c.ctx.Done():
			c.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (s *server) newNode() *Node {
	c := s.cluster
	s.ledger, s.lines, s.registry, s.fatal = &ledger{}, &logBuffer{}, prometheus.NewRegistry(), make(chan error, 1)

	credentials := c.authority.Member(peer.RoleServer, s.id)
	dialer := &peer.Dialer{Credentials: credentials, Source: s.address}
	listener, stop := peertest.Serve(c.t, s.address, peer.ServeConfig{Credentials: credentials})
	rpc := peer.NewRPC(peer.RPCConfig{Dialer: dialer, Listener: listener, Resolve: c.resolve})
	c.hosts.Store(s.id, s.address.String())

	s.unplug = func() { rpc.Close(); stop() }
	c.t.Cleanup(s.unplug)

	fatal := s.fatal
	node := NewNode(NodeConfig{
		Dir: s.dir, Dialer: dialer, Listener: listener, RPC: rpc, Resolve: c.resolve, Registerer: s.registry,
		Logger: hclog.New(&hclog.LoggerOptions{Output: s.lines, Level: hclog.Debug}),
		Fatal:  func(err error) { fatal <- err },
	})
	c.tune(&node.limits)

	if s.wrapDisk != nil {
		node.openDisk = func(dir string) (disk, error) {
			file, err := openDisk(dir)
			return s.wrapDisk(file), err
		}
	}
	return node
}

func (s *server) start(bootstrap bool) *server {
	t := s.cluster.t
	t.Helper()

	group, err := s.newNode().Open("root", s.ledger, bootstrap)
	check(t, err)
	s.Group = group

	lines, fatal := s.lines, s.fatal
	t.Cleanup(func() {
		group.stop()
		check(t, group.Close())

		if len(fatal) > 0 {
			t.Errorf("server %s failed: %v", s.id, <-fatal)
		}
		if t.Failed() {
			t.Logf("server %s logged:\n%s", s.id, lines)
		}
	})
	return s
}

// crash stops a server with no hand-over.
func (s *server) crash() {
	s.stop()
	s.unplug()
	check(s.cluster.t, s.Close())
}

// abdicate returns once a server's term as leader has ended.
func (s *server) abdicate() {
	term := leadingTerm(s.raft)

	s.cluster.eventually("a hand-over", func() bool {
		if heir, ok := s.heir(); ok && leadingTerm(s.raft) == term {
			_ = s.handOver(s.cluster.ctx, heir)
		}
		return term == 0 || leadingTerm(s.raft) != term
	})
}

func (s *server) write(commands ...string) {
	s.cluster.t.Helper()

	for _, command := range commands {
		answer, err := s.Propose(s.cluster.ctx, []byte(command))
		check(s.cluster.t, err)

		if name, _, _ := strings.Cut(command, " "); string(answer) != name {
			s.cluster.t.Fatalf("%q was answered with %q", name, answer)
		}
	}
}

func (s *server) mustRead(commands ...string) {
	s.cluster.t.Helper()

	s.cluster.eventually("a sync", func() bool { return s.Sync(s.cluster.ctx) == nil })
	for _, command := range commands {
		if !s.ledger.has(command) {
			s.cluster.t.Fatalf("server %s lacks %q after Sync", s.id, command)
		}
	}
}

func (s *server) voters() (ids []string) {
	for _, member := range s.Members() {
		if member.Voter {
			ids = append(ids, member.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

func (s *server) awaitFatal() error {
	select {
	case err := <-s.fatal:
		return err
	case <-s.cluster.ctx.Done():
		s.cluster.t.Fatalf("server %s went on", s.id)
		return nil
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got the error %v, want one that says %q", err, words)
	}
}
