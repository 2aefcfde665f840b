package simtest

import (
	"context"
	"fmt"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/liveness"
)

// server is a server's host and disk, and the process that runs there.
type server struct {
	host

	life   *life
	root   *replica
	shards []*replica
	process
}

// process is all that a server loses in a crash.
type process struct {
	rootStore *root.Store

	// loops look for work after each change to a store.
	loops  []loop
	waking bool

	sessions []*session
	relays   map[*replica]*relay
	judges   map[*replica]*judge
}

// shardProcess is what a server's process has for each shard.
type shardProcess struct {
	shardStore *shard.Store
	reports    reportQueue
	leases     *leaseKeeper
}

type loop struct {
	life *life
	poll func()
}

func newServer(w *world, number int) *server {
	s := &server{host: host{w: w, name: fmt.Sprintf("server-%d", number), place: number}}
	s.root = &replica{group: w.root, server: s, lead: s.leadRoot}
	w.root.replicas = append(w.root.replicas, s.root)

	for _, g := range w.shards {
		r := &replica{group: g, server: s}
		r.lead = r.leadShard
		s.shards, g.replicas = append(s.shards, r), append(g.replicas, r)
	}
	return s
}

func (s *server) replicas() []*replica { return append([]*replica{s.root}, s.shards...) }

func (s *server) start() {
	if s.life.alive() {
		return
	}

	s.setClock()
	s.w.tracef("%s starts, with a clock that is off by %s", s.name, s.skew)
	s.life, s.process = s.begin(), process{relays: map[*replica]*relay{}, judges: map[*replica]*judge{}}
	s.rootStore = open(s.root, root.NewStore())
	for _, r := range s.shards {
		r.shardProcess = shardProcess{shardStore: open(r, shard.NewStore())}
	}

	for _, r := range s.replicas() {
		s.relays[r] = &relay{replica: r}
	}
}

func (s *server) crash() {
	s.w.tracef("%s crashes", s.name)
	// The kernel closes the connections, unless it went too.
	if s.w.chance(50) {
		s.shed(func(*session) bool { return true })
	}
	s.life.end()
}

func (s *server) leadRoot(leading *life, term uint64) {
	s.startJudging(leading, term, s.root, liveness.OfRoot(s.rootStore))
	s.startAdvancing(leading, term)
	s.startSteering(leading, term)
}

func (r *replica) leadShard(leading *life, term uint64) {
	r.startHanding(leading, term)
	r.startScheduling(leading, term)
	r.startControlling(leading, term)
	r.startScaling(leading, term)
	r.startKeepingLeases(leading, term)
	r.startPreparing(leading, term)
	r.startCarrying(leading)
	r.startWatchdog(leading, term)
	r.server.startJudging(leading, term, r, liveness.OfShard(r.shardStore))
}

func (s *server) addLoop(owner *life, poll func()) {
	s.loops = append(s.loops, loop{life: owner, poll: poll})
	s.wake()
}

// wake polls the loops soon. Each is to do nothing unless its store has signalled it.
func (s *server) wake() {
	if s.waking {
		return
	}

	s.waking = true
	s.life.after(s.w.upTo(s.w.network.latency), func() {
		s.waking = false
		s.loops = slices.DeleteFunc(s.loops, func(l loop) bool { return !l.life.alive() })
		for _, l := range s.loops {
			l.poll()
		}
	})
}

// replicaFor returns the replica of the group that answers for a machine, or nil if this server does not know it.
func (s *server) replicaFor(id string) *replica {
	state := s.rootStore.State()
	if record := state.Machines.Get(id); record != nil {
		return s.replicaNamed(state.GroupOf(record))
	}
	return nil
}

func (s *server) replicaNamed(name string) *replica {
	for _, r := range s.shards {
		if r.group.name == name {
			return r
		}
	}
	return s.root
}

// shardOf returns the replica of an entitlement's shard, by this server's copy of root. For one that is not there, any will refuse.
func (s *server) shardOf(entitlement string) *replica {
	if record := s.rootStore.State().Entitlement(entitlement); record != nil {
		return s.replicaNamed(record.Shard)
	}
	return s.shards[0]
}

// tellShard sends a command to an entitlement's shard, once. Done gets nil if no answer comes in time.
func (s *server) tellShard(entitlement string, command shard.Command, done func(answer []byte)) {
	s.life.after(0, func() {
		s.shardOf(entitlement).proposeWithin(s.life, writeTimeout, newProposal(fsm.Origin{}, command), done)
	})
}

// untilDropped is the context of feeds and watches. Cancelling one would start a
// goroutine, so they last as long as their store.
var untilDropped = context.Background()
