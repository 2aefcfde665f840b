package simtest

import (
	"slices"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/liveness"
	"github.com/twine/twine/server/stream"
)

// session is a server's end of an agent's stream.
type session struct {
	server  *server
	machine *machine
	life    *life
	far     *connection

	changed chan struct{}
	owner   string
	// synced has the replicas that have confirmed their place with the leader, each with
	// how many entries it must hold before its first set.
	synced map[*replica]int
	// stalled says that a set was lost. On TCP nothing then arrives after it.
	stalled bool
	heardAt time.Duration
	// onBeat waits for the next heartbeat.
	onBeat func()
}

const (
	syncRetry      = 250 * time.Millisecond
	leaveTimeout   = 5 * time.Second
	silenceTimeout = 4 * peer.HeartbeatInterval
)

var (
	markFollowerSet = newMark("a follower that lags sends a desired set")
	markNotHeld     = newMark("a replica does not hold a machine that root has granted")
)

// accept returns the server's end of a new stream, or nil if it does not know the machine.
func (s *server) accept(far *connection) *session {
	m := far.agent.machine
	if s.replicaFor(m.id) == nil {
		return nil
	}
	s.shed(func(old *session) bool { return old.machine == m })

	held := &session{server: s, machine: m, life: s.life.child(), far: far, changed: make(chan struct{}, 1)}
	held.synced = map[*replica]int{}
	s.rootStore.Watch(untilDropped, held.changed, fsm.Change{Topic: broker.TopicMachine, Name: m.id}, fsm.Change{Topic: root.TopicShards})
	fsm.Signal(held.changed)

	s.sessions = append(s.sessions, held)
	s.addLoop(held.life, held.push)
	held.describe(far.agent.description)
	held.heardAt = s.w.now
	held.endIfSilent()
	return held
}

func (s *session) endIfSilent() {
	if left := s.heardAt + silenceTimeout - s.server.w.now; left > 0 {
		s.life.after(left, s.endIfSilent)
	} else {
		s.end()
	}
}

func (s *session) end() { s.server.shed(func(held *session) bool { return held == s }) }

// shed ends some of the server's streams.
func (s *server) shed(chosen func(*session) bool) {
	s.sessions = slices.DeleteFunc(s.sessions, func(held *session) bool {
		if !chosen(held) {
			return false
		}
		held.send(held.far.close)
		held.life.end()
		return true
	})
}

func (s *session) send(deliver func()) bool {
	return !s.stalled && s.server.w.network.send(&s.server.host, s.far.life, func() { s.far.receive(deliver) })
}

func (s *session) push() {
	server, id := s.server, s.machine.id
	if slices.ContainsFunc(server.replicas(), func(r *replica) bool { return r.applied < s.synced[r] }) || !signalled(s.changed) {
		return
	}

	state := server.rootStore.State()
	record, log := state.Machines.Get(id), server.replicaFor(id)
	if record == nil {
		s.end()
		return
	}
	if record.Owner != s.owner {
		s.owner = record.Owner
		for _, r := range server.shards {
			r.shardStore.Watch(untilDropped, s.changed, fsm.Change{Topic: shard.TopicAssignments, Entitlement: record.Owner, Name: id})
		}
	}
	if _, synced := s.synced[log]; !synced {
		s.sync(log)
		return
	}

	desired := stream.FreeSet(state, record)
	if log != server.root {
		desired = stream.DesiredSet(state.Cluster.Generation, log.shardStore, record.Owner, id)
	}
	if desired == nil {
		server.w.mark(markNotHeld)
		return
	}

	server.w.markIf(log.applied < len(log.group.entries), markFollowerSet)
	s.stalled = !s.send(func() { s.far.agent.receive(desired) })
}

func (s *session) sync(log *replica) {
	wait := syncRetry
	if log.inTouch() {
		s.synced[log], wait = len(log.group.entries), 0
	}

	s.life.after(wait, func() {
		fsm.Signal(s.changed)
		s.push()
	})
}

func (s *session) heartbeat(heartbeat peer.Heartbeat) {
	s.heardAt = s.server.w.now
	s.server.beat(s.machine.id, heartbeat)
	s.reportHost(heartbeat.Host)
	s.send(func() {})

	if waiting := s.onBeat; waiting != nil {
		s.onBeat = nil
		waiting()
	}
}

func (s *session) goodbye() {
	server, id := s.server, s.machine.id
	log := server.replicaFor(id)
	if log == nil {
		return
	}
	server.relays[log].tellLeader(liveness.Beats{Restarting: []string{id}})

	subject := liveness.OfRoot(server.rootStore)
	if log != server.root {
		subject = liveness.OfShard(log.shardStore)
	}
	proposed := verdictProposal(subject, fsm.Origin{}, []fsm.Verdict{{Machine: id, Restarting: true}})
	log.proposeWithin(s.life, leaveTimeout, proposed, func([]byte) { s.end() })
}
