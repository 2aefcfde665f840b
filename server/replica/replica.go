// Package replica is a server's copies of the replicated groups: for each, the state
// to read and the log to write to. It routes by entitlement, and knows nothing of
// what is read or written.
package replica

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/consensus"
	"github.com/twine/twine/structs"
)

// Group is one replicated group.
type Group struct {
	*consensus.Group

	Name string
	// ID tells a shard from a removed one of the same name.
	ID uint64
}

// Root is this server's replica of the root group.
type Root struct {
	Group

	Store *root.Store
}

// Set is all of a server's replicas.
type Set struct {
	Root  *Root
	Fleet *Fleet

	node   *consensus.Node
	shards atomic.Pointer[[]*Shard]
	gaps   gapCounts
	// aligning is held while shards are opened or closed, and guards closed.
	aligning sync.Mutex
	closed   bool
	watching sync.Mutex
	watches  map[*shardWatch]struct{}
}

// Open starts the replicas, root's in the given empty store. With found, root and
// the first shard begin a new cluster if they have no stored state.
func Open(node *consensus.Node, rootStore *root.Store, found bool) (*Set, error) {
	fleetStore := shard.NewStore()
	rootGroup, err := node.Open(root.Group, fsm.NewPair(rootStore, fleetStore), found)
	if err != nil {
		return nil, fmt.Errorf("opening the root group: %w", err)
	}

	s := &Set{
		Root:  &Root{Group: Group{Group: rootGroup, Name: root.Group}, Store: rootStore},
		Fleet: &Fleet{Store: fleetStore, group: rootGroup},
		node:  node,
	}
	if err = s.open(root.FirstShard, 0, found); err == nil {
		err = s.align()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Of returns a Set of stores that no group replicates, for reading. It has only the first shard.
func Of(rootStore *root.Store, first, fleet *shard.Store) *Set {
	s := &Set{Root: &Root{Store: rootStore}, Fleet: &Fleet{Store: fleet}, closed: true}
	s.publish([]*Shard{{Group: Group{Name: root.FirstShard}, Store: first}}, nil)
	return s
}

// Groups returns root and then the shards.
func (s *Set) Groups() []Group {
	groups := []Group{s.Root.Group}
	for _, held := range s.Shards() {
		groups = append(groups, held.Group)
	}
	return groups
}

// Group returns the named group, which must be one that root names.
func (s *Set) Group(name string) Group {
	if held := s.Shard(name); held != nil {
		return held.Group
	}
	return s.Root.Group
}

// Sync is the group's own, with an error that names a shard which is down.
func (g Group) Sync(ctx context.Context) error { return g.blame(g.Group.Sync(ctx)) }

// blame leaves the errors of root and of the first shard alone, whose voters are the cluster's servers at large.
func (g Group) blame(err error) error {
	if g.ID == 0 || structs.CodeOf(err) != structs.CodeUnavailable || g.Leader() != "" {
		return err
	}
	return structs.Errorf(structs.CodeUnavailable,
		"shard %s has no leader: more than half of its servers must be up and in touch (see `twine shard list`)", g.Name)
}

// Confirm runs a check against the local copy and, before it passes on a refusal,
// catches up with the group and runs it again. A server that merely lags thus never
// rejects a name as unknown.
func (g Group) Confirm(ctx context.Context, check func() error) error {
	if check() == nil {
		return nil
	}
	if err := g.Sync(ctx); err != nil {
		return err
	}
	return check()
}

// Close stops the replicas, handing over any leadership.
func (s *Set) Close() error {
	s.aligning.Lock()
	s.closed = true
	s.aligning.Unlock()
	return errors.Join(each(s.Groups(), Group.Close)...)
}
