package scheduler

import (
	"context"
	"time"

	"github.com/twine/twine/fsm/root"
)

const (
	// largeClaim is the number of steps from which a lane is taken to be drawing heavily on the pool.
	largeClaim = 200
	// maxTurnWait keeps a lane from waiting for ever behind one that root does not answer.
	maxTurnWait = 30 * time.Second
	// A lane that has had its turn looks so often, and so long, for its claim in this server's copy of root.
	claimPoll, maxClaimLag = time.Millisecond, 100 * time.Millisecond
)

// Turnstile lets the lanes of one server that draw heavily on the pool do so one at a time. Planning
// at once they would choose the same machines, and all but one would have to plan again. It is only
// a saving: root settles each claim regardless, and a lane that claims little never waits.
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
	for began := time.Now(); result != nil && l.Pool.Store.State().Sequence < result.Sequence && time.Since(began) < maxClaimLag; {
		time.Sleep(claimPoll)
	}
}
