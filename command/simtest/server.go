package simtest

import (
	"context"
	"fmt"
	"slices"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/liveness"
)

// server is a server's host and disk, and the process that runs there.
type server struct {
	host

	life        *life
	root, shard *replica
	process
}

// process is all that a server loses in a crash.
type process struct {
	rootStore  *root.Store
	shardStore *shard.Store

	// loops look for work after each change to a store.
	loops  []loop
	waking bool

	sessions []*session
	reports  reportQueue
	relays   map[*replica]*relay
	judges   map[*replica]*judge
	leases   *leaseKeeper
}

type loop struct {
	life *life
	poll func()
}

func newServer(w *world, number int) *server {
	s := &server{host: host{w: w, name: fmt.Sprintf("server-%d", number), place: number}}
	s.root = &replica{group: w.root, server: s, lead: s.leadRoot}
	s.shard = &replica{group: w.shard, server: s, lead: s.leadShard}

	w.root.replicas = append(w.root.replicas, s.root)
	w.shard.replicas = append(w.shard.replicas, s.shard)
	return s
}

func (s *server) start() {
	if s.life.alive() {
		return
	}

	s.setClock()
	s.w.tracef("%s starts, with a clock that is off by %s", s.name, s.skew)
	s.life, s.process = s.begin(), process{relays: map[*replica]*relay{}, judges: map[*replica]*judge{}}
	s.rootStore, s.shardStore = open(s.root, root.NewStore()), open(s.shard, shard.NewStore())

	for _, r := range []*replica{s.root, s.shard} {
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

func (s *server) leadShard(leading *life, term uint64) {
	s.startHanding(leading, term)
	s.startScheduling(leading, term)
	s.startControlling(leading, term)
	s.startKeepingLeases(leading, term)
	s.startPreparing(leading, term)
	s.startJudging(leading, term, s.shard, liveness.OfShard(s.shardStore))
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
	switch record := state.Machines.Get(id); {
	case record == nil:
		return nil
	case state.GroupOf(record) == root.Group:
		return s.root
	}
	return s.shard
}

// untilDropped is the context of feeds and watches. Cancelling one would start a
// goroutine, so they last as long as their store.
var untilDropped = context.Background()
