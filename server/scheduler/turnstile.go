package scheduler

import (
	"context"
	"time"

	"github.com/twine/twine/fsm/root"
)

const (
	// largeBacklog is the number of tasks to place beyond which a lane may draw heavily on the pool.
	largeBacklog = 200
	// maxTurnWait keeps a lane from waiting for ever behind one that root does not answer.
	maxTurnWait = 10 * time.Second
	// A lane looks so often, and so long, for its claim in this server's copy of root.
	claimPoll, maxClaimLag = time.Millisecond, 100 * time.Millisecond
)

// Turnstile lets the lanes of one server that draw heavily on the pool do so one at a time. Planning
// at once they would choose the same machines, and all but one would have to plan again. It is only
// a saving: root settles each claim regardless, and a lane with little to place never waits.
type Turnstile chan struct{}

// NewTurnstile returns one for all the Loops of a server.
func NewTurnstile() Turnstile { return make(Turnstile, 1) }

// drawsHeavily reports whether the next step may take many free machines.
func (s *Scheduler) drawsHeavily(view View) bool {
	if s.pending != nil || !view.Reachable || view.Root.Machines.FreeCount() == 0 {
		return false
	}

	backlog := 0
	for _, f := range s.due {
		for _, id := range f.queue {
			if _, job := view.Shard.Job(id); job != nil && !job.Stopped && f.waiting[id] == nil {
				backlog += max(0, job.Count-job.Tally.Placed-job.Tally.Succeeded-job.Tally.Failed)
			}
			if backlog > largeBacklog {
				return true
			}
		}
	}
	return false
}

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
