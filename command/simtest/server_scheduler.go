package simtest

import (
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/scheduler"
)

// lanes is how many schedulers a shard's leader runs side by side.
const lanes = 2

// scheduling is the loop around one real scheduler, for one term.
type scheduling struct {
	server *server
	log    *replica
	life   *life
	term   uint64

	core           *scheduler.Scheduler
	feed, rootFeed *fsm.Feed
	busy           bool
	alarm          alarm
	// shown is the newest plan that the invariants have seen.
	shown *shard.Plan
}

// planning is a plan, with the states and the time for which it was made.
type planning struct {
	plan  *shard.Plan
	state *shard.State
	pool  *root.State
	now   time.Time
}

var (
	markPlanCut  = newMark("the shard keeps only a part of a plan")
	markPlanVoid = newMark("the shard keeps nothing of a plan")
	markClaimCut = newMark("root refuses some of a claim")
)

func (r *replica) startScheduling(leading *life, term uint64) {
	s := r.server
	for number := range lanes {
		l := &scheduling{server: s, log: r, life: leading, term: term, core: scheduler.New(scheduler.Lane{Number: number, Of: lanes})}
		l.feed, l.rootFeed = r.shardStore.Feed(untilDropped, scheduler.Topics...), s.rootStore.Feed(untilDropped, scheduler.RootTopics...)

		s.addLoop(leading, func() {
			if !l.busy && (signalled(l.feed.Ready) || signalled(l.rootFeed.Ready)) {
				l.pass()
			}
		})
	}
}

func (l *scheduling) pass() {
	s := l.server
	ofShard, ofRoot := l.feed.Take(), l.rootFeed.Take()
	view, now := scheduler.View{Shard: l.log.shardStore.State(), Root: s.rootStore.State(), Reachable: s.root.known != nil}, s.clock()
	l.core.Notice(view, ofShard, ofRoot, now)

	step := l.core.Next(view, now)
	if l.busy = step != (scheduler.Step{}); !l.busy {
		l.alarm.set(l.life, l.core.Wake(), l.pass)
		return
	}
	l.alarm = alarm{}

	plan, commit := step.Plan, func() { l.commit(view, step.Plan) }
	if step.Claim != nil {
		plan, commit = l.core.Pending(), func() { l.claim(step.Claim) }
	}
	if plan != l.shown {
		l.shown = plan
		s.w.on.planned.fire(planning{plan: plan, state: view.Shard, pool: view.Root, now: now})
	}

	// Other entries may be committed while a plan is made.
	l.life.after(s.w.upTo(2*s.w.network.latency), commit)
}

func (l *scheduling) claim(claim *root.ClaimMachines) {
	result := new(root.ClaimResult)
	l.server.askRoot(l.life, claim, result, func(answered bool) {
		l.server.w.markIf(answered && result.Kept < claim.Steps(), markClaimCut)
		if !answered {
			result = nil
		}
		l.core.Claimed(result, l.life.clock())
		l.pass()
	})
}

func (l *scheduling) commit(view scheduler.View, plan *shard.Plan) {
	s := l.server

	l.log.propose(l.life, newProposal(fsm.Origin{Term: l.term}, plan), func(answer []byte) {
		var result shard.PlanResult
		err := fsm.DecodeAnswer(answer, &result)
		s.w.markIf(err == nil && result.Kept == 0, markPlanVoid)
		s.w.markIf(result.Kept > 0 && result.Kept < plan.Steps(), markPlanCut)

		l.core.Committed(view, plan, result.Kept, s.clock())
		l.pass()
	})
}
