package simtest

import (
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/migrate"
	"github.com/twine/twine/server/pace"
)

// carrying is the loop around the real courier, for one term.
type carrying struct {
	server *server
	life   *life

	core    *migrate.Courier
	changed chan struct{}
	busy    bool
	alarm   alarm
}

func (r *replica) startCarrying(leading *life) {
	s := r.server
	l := &carrying{server: s, life: leading, core: migrate.NewCourier(r.group.name), changed: make(chan struct{}, 1)}
	s.rootStore.Watch(untilDropped, l.changed, migrate.RootChanges...)
	for _, other := range s.shards {
		other.shardStore.Watch(untilDropped, l.changed, migrate.ShardChanges...)
	}

	fsm.Signal(l.changed)
	s.addLoop(leading, func() {
		if !l.busy && signalled(l.changed) {
			l.pass()
		}
	})
}

func (l *carrying) pass() {
	s := l.server
	view := migrate.View{Root: s.rootStore.State(), Reachable: s.root.known != nil}
	view.Shard = func(name string) *shard.State { return s.replicaNamed(name).shardStore.State() }

	step := l.core.Next(view, s.clock())
	l.busy, l.alarm = !step.None(), alarm{}

	switch {
	case step.Root != nil:
		s.root.proposeWithin(l.life, migrate.StepTimeout, newProposal(fsm.Origin{}, step.Root), l.rest)
	case step.Command != nil:
		s.replicaNamed(step.Shard).proposeWithin(l.life, migrate.StepTimeout, newProposal(fsm.Origin{}, step.Command), l.rest)
	case l.core.Busy():
		l.rest(nil)
	}
}

// rest waits for a change, or else for the setback.
func (l *carrying) rest([]byte) {
	l.busy = false
	l.alarm.set(l.life, l.life.clock().Add(pace.RetryPause), l.pass)
	l.server.wake()
}
