package consensus

import (
	"context"
	"sync"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

const readIndexMethod = peer.Method[readIndexRequest, readIndexResponse]("consensus.read_index")

type readIndexRequest struct {
	Group string `codec:"group"`
}

type readIndexResponse struct {
	// Index is that of the newest command that the leader's machine has applied.
	Index uint64 `codec:"index"`
}

// Sync returns once the local machine includes every write that was acknowledged,
// by any server, before the call. On the leader, it also proves that this server
// still led at some moment after the call began.
//
// Every error has CodeUnavailable. It comes at once when there has been no leader for 3 s.
func (g *Group) Sync(ctx context.Context) error {
	var response readIndexResponse
	err := g.askLeader(ctx, true, func(ctx context.Context, leader string) (err error) {
		response, err = readIndexMethod.Call(ctx, g.node.config.RPC, leader, readIndexRequest{Group: g.name})
		return err
	})
	if err != nil {
		return err
	}

	for {
		applied, changed := g.applier.applied.next(), g.changed.next()

		if g.applier.machine.Applied() >= response.Index {
			return nil
		}
		if g.adrift.Load() && g.knownLeader() == "" {
			return structs.Errorf(structs.CodeUnavailable, "%v", errNoLeader)
		}

		select {
		case <-applied:
		case <-changed:
		case <-ctx.Done():
			return structs.Errorf(structs.CodeUnavailable, "this server is still catching up: try again")
		case <-g.running.Done():
			return g.stoppedError()
		}
	}
}

func (n *Node) serveReadIndex(ctx context.Context, request readIndexRequest) (readIndexResponse, error) {
	g, err := n.group(request.Group)
	if err != nil {
		return readIndexResponse{}, err
	}

	// Nobody can depose a lone voter, so it needs no proof. For the rest, Raft's
	// VerifyLeader is no proof, because it counts the answers of non-voters.
	term := leadingTerm(g.raft)
	if term == 0 || term != g.readyTerm.Load() || !g.isLoneVoter() {
		if err := g.barrier(ctx); err != nil {
			return readIndexResponse{}, err
		}
	}

	// A machine that has failed skips entries, and its barriers still pass.
	if g.healthy.Err() != nil {
		return readIndexResponse{}, g.stoppedError()
	}
	return readIndexResponse{Index: g.applier.machine.Applied()}, nil
}

// ConfirmLeadership returns nil only if a quorum has confirmed, after the call began, that this server leads in the term.
func (g *Group) ConfirmLeadership(ctx context.Context, term uint64) error {
	if _, err := g.node.serveReadIndex(ctx, readIndexRequest{Group: g.name}); err != nil {
		return err
	}
	if leadingTerm(g.raft) != term {
		return structs.Errorf(structs.CodeUnavailable, "this server no longer leads group %s", g.name)
	}
	return nil
}

// barriers lets callers share barriers. One is in flight at a time. A caller
// joins the next one, because that in flight may have committed before it came.
type barriers struct {
	mu      sync.Mutex
	next    *round
	running bool
}

type round struct {
	done chan struct{}
	err  error
}

// barrier returns once an entry that was appended after the call has been
// committed, and all before it applied.
func (g *Group) barrier(ctx context.Context) error {
	joined := g.barriers.join(func() error { return g.noteOutcome(g.raft.Barrier(messageTimeout).Error()) })

	select {
	case <-joined.done:
		return joined.err
	case <-ctx.Done():
		return ctx.Err()
	case <-g.running.Done():
		return g.stoppedError()
	}
}

func (b *barriers) join(commit func() error) *round {
	b.mu.Lock()
	defer b.mu.Unlock()

	if b.next == nil {
		b.next = &round{done: make(chan struct{})}
	}
	if !b.running {
		b.running = true
		go b.run(commit)
	}
	return b.next
}

func (b *barriers) run(commit func() error) {
	for {
		b.mu.Lock()
		current := b.next
		b.next, b.running = nil, current != nil
		b.mu.Unlock()

		if current == nil {
			return
		}
		current.err = commit()
		close(current.done)
	}
}
