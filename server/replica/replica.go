// Package replica is a server's copies of the replicated groups: for each, the state
// to read and the log to write to. It routes by entitlement, and knows nothing of
// what is read or written.
package replica

import (
	"context"
	"errors"
	"fmt"
	"sync"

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
}

// Root is this server's replica of the root group.
type Root struct {
	Group

	Store *root.Store
}

// Shard is this server's replica of a shard.
type Shard struct {
	Group

	Store *shard.Store
}

// Set is all of a server's replicas.
type Set struct {
	Root   *Root
	Shards []*Shard
	Fleet  *Fleet
}

// Open starts the replicas, root's in the given empty store. With found, those
// that have no stored state begin a new cluster.
func Open(node *consensus.Node, rootStore *root.Store, found bool) (*Set, error) {
	shardStore, fleetStore := shard.NewStore(), shard.NewStore()

	rootGroup, err := node.Open(root.Group, fsm.NewPair(rootStore, fleetStore), found)
	if err != nil {
		return nil, fmt.Errorf("opening the root group: %w", err)
	}
	shardGroup, err := node.Open(root.FirstShard, shardStore, found)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening shard %s: %w", root.FirstShard, err), rootGroup.Close())
	}

	return &Set{
		Root:   &Root{Group: Group{Group: rootGroup, Name: root.Group}, Store: rootStore},
		Shards: []*Shard{{Group: Group{Group: shardGroup, Name: root.FirstShard}, Store: shardStore}},
		Fleet:  &Fleet{Store: fleetStore, group: rootGroup},
	}, nil
}

// Groups returns root and then the shards.
func (s *Set) Groups() []Group {
	groups := []Group{s.Root.Group}
	for _, held := range s.Shards {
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

// Shard returns the named shard, or nil.
func (s *Set) Shard(name string) *Shard {
	for _, held := range s.Shards {
		if held.Name == name {
			return held
		}
	}
	return nil
}

// ShardOf returns the shard that holds an entitlement, by this server's copy of root.
func (s *Set) ShardOf(entitlement string) (*Shard, error) {
	state := s.Root.Store.State()
	if state.Cluster == nil {
		return nil, ErrStarting
	}

	record := state.Entitlement(entitlement)
	if record == nil {
		return nil, root.NoEntitlement(entitlement)
	}
	return s.Shard(record.Shard), nil
}

// Await waits until this server holds an entitlement's state. It returns false if ctx ends first.
func (s *Set) Await(ctx context.Context, entitlement string) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	changed := make(chan struct{}, 1)
	s.Root.Store.Watch(ctx, changed, fsm.Change{Topic: root.TopicEntitlement})
	for _, held := range s.Shards {
		held.Store.Watch(ctx, changed, fsm.Change{Topic: shard.TopicTerms})
	}

	for {
		if held, err := s.ShardOf(entitlement); err == nil && held.Store.State().Entitlement(entitlement) != nil {
			return true
		}
		select {
		case <-ctx.Done():
			return false
		case <-changed:
		}
	}
}

// ErrStarting refuses a request that comes before this server has any of root's state.
var ErrStarting = structs.Errorf(structs.CodeUnavailable, "this server has not caught up with its cluster yet")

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

// Sync brings every replica up to date with the writes that have been acknowledged.
func (s *Set) Sync(ctx context.Context) error {
	return s.each(func(group Group) error { return group.Sync(ctx) })
}

// Close stops the replicas, handing over any leadership.
func (s *Set) Close() error { return s.each(Group.Close) }

func (s *Set) each(do func(Group) error) error {
	groups := s.Groups()
	failures := make([]error, len(groups))

	var running sync.WaitGroup
	for i, group := range groups {
		running.Go(func() { failures[i] = do(group) })
	}
	running.Wait()
	return errors.Join(failures...)
}
