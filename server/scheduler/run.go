package scheduler

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/handoff"
)

const (
	// maxLanes bounds the lanes of a shard, since each may keep an index of the free machines.
	maxLanes = 4
	// maxTurnWait keeps a lane from waiting for ever behind one that root does not answer.
	maxTurnWait = 10 * time.Second
	// maxSleep bounds how late a tick is seen after the clock has been set forward.
	maxSleep = time.Minute
	// A lane looks so often, and so long, for its claim in this server's copy of root.
	claimPoll, maxClaimLag = time.Millisecond, 100 * time.Millisecond
)

// Loop runs the scheduler of one shard.
type Loop struct {
	Store *shard.Store
	Log   fsm.Log
	// Pool and Turnstile are nil for a shard whose machines are all given to it.
	Pool      *handoff.Pool
	Turnstile Turnstile
	Metrics   *Metrics
	Logger    hclog.Logger
}

// Run plans and commits for one term of leadership, until ctx ends.
func (l *Loop) Run(ctx context.Context, term uint64) {
	var running sync.WaitGroup
	lanes := min(maxLanes, runtime.GOMAXPROCS(0))
	for number := range lanes {
		running.Go(func() { l.runLane(ctx, term, New(Lane{Number: number, Of: lanes})) })
	}
	running.Wait()
}

// lane is a core, with the changes that it has yet to be told of.
type lane struct {
	core           *Scheduler
	feed, rootFeed *fsm.Feed
}

func (l *Loop) runLane(ctx context.Context, term uint64, core *Scheduler) {
	own := &lane{core: core, feed: l.Store.Feed(ctx, Topics...), rootFeed: &fsm.Feed{}}
	if l.Pool != nil {
		own.rootFeed = l.Pool.Store.Feed(ctx, RootTopics...)
	}

	for ctx.Err() == nil {
		if l.step(ctx, term, own) {
			continue
		}

		var due <-chan time.Time
		if wake := core.Wake(); !wake.IsZero() {
			due = time.After(min(time.Until(wake), maxSleep))
		}
		select {
		case <-ctx.Done():
		case <-own.feed.Ready:
		case <-own.rootFeed.Ready:
		case <-due:
		}
	}
}

// step commits the lane's next step, and reports whether there was one.
func (l *Loop) step(ctx context.Context, term uint64, own *lane) bool {
	view, leave := l.look(own), func() {}
	if l.Turnstile != nil && own.core.drawsHeavily(view) {
		leave = l.Turnstile.enter(ctx)
		view = l.look(own)
	}

	began := time.Now()
	step := own.core.Next(view, began)
	if step != (Step{}) {
		l.Metrics.planning.Observe(time.Since(began).Seconds())
	}
	if step.Claim != nil {
		own.core.Claimed(l.claim(ctx, step.Claim), time.Now())
	}
	if leave(); step.Plan != nil {
		own.core.Committed(view, step.Plan, l.commit(ctx, term, step.Plan), time.Now())
	}
	return step != Step{}
}

// look returns the newest view, once the lane has been told of what has changed.
func (l *Loop) look(own *lane) View {
	ofShard, ofRoot := own.feed.Take(), own.rootFeed.Take()
	view := l.view()
	own.core.Notice(view, ofShard, ofRoot, time.Now())
	return view
}

func (l *Loop) view() View {
	if l.Pool == nil {
		return View{Shard: l.Store.State()}
	}
	return View{Shard: l.Store.State(), Root: l.Pool.Store.State(), Reachable: l.Pool.Reachable()}
}

// claim returns root's answer, or nil.
func (l *Loop) claim(ctx context.Context, claim *root.ClaimMachines) *root.ClaimResult {
	var result root.ClaimResult
	if err := l.Pool.Commit(ctx, claim, &result); err != nil {
		l.Logger.Debug("a claim was not committed", "error", err)
		return nil
	}

	l.awaitClaim(&result)
	l.Metrics.grants.Add(float64(len(result.Granted)))
	l.Metrics.conflicts.Add(float64(claim.Steps() - result.Kept))
	return &result
}

// commit returns how many of the plan's steps are known to have been kept.
func (l *Loop) commit(ctx context.Context, term uint64, plan *shard.Plan) int {
	var result shard.PlanResult
	if err := fsm.Commit(ctx, l.Log, fsm.Origin{Term: term}, plan, &result); err != nil {
		l.Logger.Debug("a plan was not committed", "error", err)
		return 0
	}

	l.Metrics.placements.Add(float64(result.Placed))
	l.Metrics.operations.Add(float64(result.Started))
	l.Metrics.returns.Add(float64(result.Released))
	l.Metrics.conflicts.Add(float64(plan.Steps() - result.Kept))
	return result.Kept
}

// Turnstile lets the lanes of one server that draw heavily on the pool do so one at a time. Planning
// at once they would choose the same machines, and all but one would have to plan again. It is only
// a saving: root settles each claim regardless, and a lane with little to place never waits.
type Turnstile chan struct{}

// NewTurnstile returns one for all the Loops of a server.
func NewTurnstile() Turnstile { return make(Turnstile, 1) }

// enter waits for a turn, and returns the function that ends it.
func (t Turnstile) enter(ctx context.Context) (leave func()) {
	select {
	case t <- struct{}{}:
		return func() { <-t }
	case <-ctx.Done():
	case <-time.After(maxTurnWait):
	}
	return func() {}
}

// awaitClaim returns once the next lane's view of root would show the claim.
func (l *Loop) awaitClaim(result *root.ClaimResult) {
	for began := time.Now(); l.Pool.Store.State().Sequence < result.Sequence && time.Since(began) < maxClaimLag; {
		time.Sleep(claimPoll)
	}
}
