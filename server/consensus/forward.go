package consensus

import (
	"context"
	"errors"
	"time"

	"github.com/twine/twine/structs"
)

var errNoLeader = errors.New("the servers have no leader: more than half of them must be up and in touch")

// askLeader calls ask with each leader in turn until one answers. A call is
// cancelled as soon as its leader is no longer the known one, so a hung leader
// costs no more than an election. With impatient, it gives up once the group is adrift.
func (g *Group) askLeader(ctx context.Context, impatient bool, ask func(context.Context, string) error) error {
	g.metrics.requests.Inc()
	problem := errNoLeader

	for ctx.Err() == nil {
		changed := g.changed.next()
		var again <-chan time.Time

		if leader := g.knownLeader(); leader != "" {
			attempt, cancel := g.while(ctx, func() bool { return g.knownLeader() == leader })
			problem = ask(attempt, leader)
			cancel()

			// Any other error is of the leader or the way to it, and not of the request.
			if problem == nil || structs.CodeOf(problem) == structs.CodeTooLarge {
				return problem
			}
			again = time.After(retryPause)
		} else if problem = errNoLeader; impatient && g.adrift.Load() {
			break
		}

		select {
		case <-changed:
		case <-again:
		case <-ctx.Done():
		case <-g.running.Done():
			return g.stoppedError()
		}
	}

	if g.knownLeader() == "" {
		return structs.Errorf(structs.CodeUnavailable, "%v", errNoLeader)
	}
	if errors.Is(problem, errNoLeader) || errors.Is(problem, context.Canceled) ||
		errors.Is(problem, context.DeadlineExceeded) {
		return structs.Errorf(structs.CodeUnavailable, "the servers' leader did not answer in time: try again")
	}
	return structs.Errorf(structs.CodeUnavailable, "the servers' leader did not answer (%v): try again", problem)
}
