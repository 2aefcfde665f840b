package consensus

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// MaxEntryBytes bounds one entry. Heartbeats wait while a follower stores an
// entry, so routine ones belong under 512 KiB.
const MaxEntryBytes = 16 << 20

// maxProposingWeight bounds the entries that a leader has taken but not yet applied.
const maxProposingWeight = 2 * MaxEntryBytes

const proposeMethod = peer.Method[proposeRequest, proposeResponse]("consensus.propose")

type proposeRequest struct {
	Group string `codec:"group"`
	Data  []byte `codec:"data"`
}

type proposeResponse struct {
	Answer []byte `codec:"answer"`
}

// Propose commits an entry, from any server, and returns the answer of the
// leader's machine. A follower's own machine may not have it yet: Sync waits for that.
//
// It tries again through elections until ctx ends, so the entry may be committed
// more than once. After CodeUnavailable it may have been committed, or be yet.
// The caller must not change data afterwards.
func (g *Group) Propose(ctx context.Context, data []byte) ([]byte, error) {
	return g.propose(ctx, false, data)
}

// Impatient is a group's log for a caller that has other servers to try.
type Impatient struct{ group *Group }

// Impatient returns the group's log for such a caller.
func (g *Group) Impatient() Impatient { return Impatient{g} }

// Propose is the group's, except that it gives up, as Sync does, when there has been no leader for 3 s.
func (i Impatient) Propose(ctx context.Context, data []byte) ([]byte, error) {
	return i.group.propose(ctx, true, data)
}

func (g *Group) propose(ctx context.Context, impatient bool, data []byte) ([]byte, error) {
	if len(data) > MaxEntryBytes {
		return nil, structs.Errorf(structs.CodeTooLarge,
			"the change takes %d bytes, and one write holds %d at most: split it", len(data), MaxEntryBytes)
	}

	var response proposeResponse
	err := g.askLeader(ctx, impatient, func(ctx context.Context, leader string) (err error) {
		response, err = proposeMethod.Call(ctx, g.node.config.RPC, leader, proposeRequest{Group: g.name, Data: data})
		return err
	})
	return response.Answer, err
}

// servePropose never forwards, so two servers with old news cannot pass an entry back and forth.
func (n *Node) servePropose(ctx context.Context, request proposeRequest) (proposeResponse, error) {
	g, err := n.group(request.Group)
	if err != nil {
		return proposeResponse{}, err
	}

	start := time.Now()
	weight := weigh(request.Data)
	if err := g.proposing.Acquire(ctx, weight); err != nil {
		return proposeResponse{}, err
	}

	var future raft.ApplyFuture
	err = g.await(ctx, func() error {
		// The room is held for as long as Raft holds the entry, even if the caller has left.
		defer g.proposing.Release(weight)

		future = g.raft.Apply(request.Data, messageTimeout)
		return g.noteOutcome(future.Error())
	})
	if err != nil {
		return proposeResponse{}, err
	}

	answer, applied := future.Response().([]byte)
	if !applied {
		return proposeResponse{}, g.stoppedError()
	}
	g.metrics.commitSeconds.Observe(time.Since(start).Seconds())
	return proposeResponse{Answer: answer}, nil
}

// noteOutcome watches for a leader that cannot commit. An interrupted hand-over
// can leave Raft refusing writes until the process restarts (hashicorp/raft#696).
func (g *Group) noteOutcome(err error) error {
	refused := errors.Is(err, raft.ErrLeadershipTransferInProgress)

	if stall := g.node.limits.stall; g.refusals.note(refused, time.Now()) >= stall {
		g.fail(fmt.Errorf("this server has led the group %q for %s without being able to commit: start it again",
			g.name, stall))
	}
	return err
}

// refusals times an unbroken run of refused writes.
type refusals struct {
	mu          sync.Mutex
	first, last time.Time
}

// note returns how long the run has lasted. A pause ends it too, since writes
// may have been possible then.
func (r *refusals) note(refused bool, now time.Time) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()

	if !refused {
		r.last = time.Time{}
		return 0
	}

	if now.Sub(r.last) > electionTimeout {
		r.first = now
	}
	r.last = now
	return now.Sub(r.first)
}
