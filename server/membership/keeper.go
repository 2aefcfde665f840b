package membership

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/consensus"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

const pingMethod = peer.Method[struct{}, struct{}]("membership.ping")

const (
	upkeepInterval = time.Second
	upkeepTimeout  = 2 * time.Second
)

// Keeper does one server's upkeep of its membership.
type Keeper struct {
	Self        root.Server
	Replicas    *replica.Set
	Credentials *peer.Credentials
	Listener    *peer.Listener
	RPC         *peer.RPC
	// ServersChanged is called after each new list of servers.
	ServersChanged func() error
	Logger         hclog.Logger
}

// Admit locks out a server that has been removed. Until the groups have let it go it
// is still heard, because its vote may be needed for that.
func (k *Keeper) Admit(identity peer.Identity) error {
	if identity.Role != peer.RoleServer || Holds(k.Replicas, identity.ID) {
		return nil
	}
	return k.Replicas.Root.Store.State().CheckNotRemoved(identity.ID)
}

// Holds reports whether the server with the id is a member of any group.
func Holds(replicas *replica.Set, id string) bool {
	return slices.ContainsFunc(replicas.Groups(), func(group replica.Group) bool {
		return slices.ContainsFunc(group.Members(), func(member consensus.Member) bool { return member.ID == id })
	})
}

// Run does the upkeep until ctx ends. It returns an error if this server has been removed.
func (k *Keeper) Run(ctx context.Context) error {
	pingMethod.Handle(k.RPC, func(ctx context.Context, _ struct{}) (struct{}, error) {
		return struct{}{}, k.Admit(peer.Identity{Role: peer.RoleServer, ID: peer.Caller(ctx)})
	})

	changed := make(chan struct{}, 1)
	k.Replicas.Root.Store.Watch(ctx, changed, fsm.Change{Topic: root.TopicServers})

	var saved uint64
	var complaint string
	for tick := time.Tick(upkeepInterval); ; {
		state := k.Replicas.Root.Store.State()
		if err := k.checkRemoved(ctx, state); err != nil {
			return err
		}

		if state.Cluster != nil {
			err := k.upkeep(ctx, state, &saved)
			if err != nil && err.Error() != complaint && structs.CodeOf(err) != structs.CodeUnavailable {
				complaint = err.Error()
				k.Logger.Warn(complaint)
			}
		}

		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-tick:
		}
	}
}

// Answers reports whether the server with the id answers now. Gossip takes seconds to notice a death.
func (k *Keeper) Answers(ctx context.Context, id string) bool { return k.ping(ctx, id) == nil }

func (k *Keeper) ping(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, upkeepTimeout)
	defer cancel()
	_, err := pingMethod.Call(ctx, k.RPC, id, struct{}{})
	return err
}

// checkRemoved asks the others, because a server that was removed while it was away never gets the log's word.
func (k *Keeper) checkRemoved(ctx context.Context, state *root.State) error {
	if state.CheckNotRemoved(k.Self.ID) == nil && k.Replicas.Root.Leader() != "" {
		return nil
	}

	// The group's members are known even when a restart has left the state behind, or empty.
	for _, member := range k.Replicas.Root.Members() {
		if member.ID != k.Self.ID && structs.CodeOf(k.ping(ctx, member.ID)) == structs.CodeForbidden {
			return root.ErrRemoved
		}
	}
	return nil
}

// upkeep saves what has changed since the saved revision of the servers, and corrects root's record of this one.
func (k *Keeper) upkeep(ctx context.Context, state *root.State, saved *uint64) error {
	if len(state.Cluster.RemovedServers) > 0 {
		k.Listener.Recheck()
	}

	if *saved != state.Cluster.ServersRevision {
		if err := k.Credentials.SetServers(state.ServerHosts()); err != nil {
			return err
		}
		if err := k.ServersChanged(); err != nil {
			return err
		}
		*saved = state.Cluster.ServersRevision
	}

	record, self := state.Server(k.Self.ID), k.Self
	if record == nil {
		return nil
	}
	if self.Seniority = record.Seniority; self == *record {
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, upkeepTimeout)
	defer cancel()
	return fsm.Commit(ctx, k.Replicas.Root, fsm.Origin{}, &root.DescribeServer{Server: k.Self}, nil)
}
