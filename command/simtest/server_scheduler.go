package simtest

import (
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/scheduler"
)

// scheduling is the loop around the real scheduler, for one term.
type scheduling struct {
	server *server
	life   *life
	term   uint64

	core  *scheduler.Scheduler
	feed  *fsm.Feed
	busy  bool
	alarm alarm
}

// planning is a plan, with the state and the time for which it was made.
type planning struct {
	plan  *shard.Plan
	state *shard.State
	now   time.Time
}

// schedulerSetback is the pause after a plan of which nothing was kept.
const schedulerSetback = 50 * time.Millisecond

var (
	markPlanCut  = newMark("the shard keeps only a part of a plan")
	markPlanVoid = newMark("the shard keeps nothing of a plan")
)

func (s *server) startScheduling(leading *life, term uint64) {
	l := &scheduling{server: s, life: leading, term: term, core: scheduler.New()}
	l.feed = s.shardStore.Feed(untilDropped, scheduler.Topics...)

	s.addLoop(leading, func() {
		if !l.busy && signalled(l.feed.Ready) {
			l.pass()
		}
	})
}

func (l *scheduling) pass() {
	s := l.server
	changes := l.feed.Take()
	state, now := s.shardStore.State(), s.clock()
	l.core.Notice(state, changes)

	plan := l.core.Plan(state, now)
	if l.busy = plan != nil; !l.busy {
		l.alarm.set(l.life, l.core.Wake(), l.pass)
		return
	}

	l.alarm = alarm{}
	l.core.Revisit(plan)
	s.w.on.planned.fire(planning{plan: plan, state: state, now: now})

	// Other entries may be committed while a plan is made.
	l.life.after(s.w.upTo(2*s.w.network.latency), func() { l.commit(plan) })
}

func (l *scheduling) commit(plan *shard.Plan) {
	s, steps := l.server, plan.Steps()

	s.shard.propose(l.life, newProposal(fsm.Origin{Term: l.term}, plan), func(answer []byte) {
		var result shard.PlanResult
		err := fsm.DecodeAnswer(answer, &result)
		if result.Kept < steps {
			l.core.Setback()
		}
		if result.Kept == 0 {
			s.w.markIf(err == nil, markPlanVoid)
			l.life.after(schedulerSetback, l.pass)
			return
		}

		s.w.markIf(result.Kept < steps, markPlanCut)
		l.pass()
	})
}
