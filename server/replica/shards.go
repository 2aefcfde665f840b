package replica

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
)

// Shard is this server's replica of a shard.
type Shard struct {
	Group

	Store *shard.Store
}

// shardWatch is a watch that is to cover every shard, also one that is opened later.
type shardWatch struct {
	ctx     context.Context //nolint:containedctx // It is the watch's lifetime.
	signal  chan<- struct{}
	changes []fsm.Change
}

// Shards returns the shards that are open. The caller must not change the list.
func (s *Set) Shards() []*Shard {
	if open := s.shards.Load(); open != nil {
		return *open
	}
	return nil
}

// Shard returns the named shard, or nil if root has none such.
func (s *Set) Shard(name string) *Shard {
	record := s.Root.Store.State().Shard(name)
	if held := s.find(name); held != nil && (record == nil || record.ID == held.ID) {
		return held
	}
	if record == nil || s.align() != nil {
		return nil // A failure also ends Follow, and with it the server.
	}
	return s.find(name)
}

func (s *Set) find(name string) *Shard {
	shards := s.Shards()
	if at := slices.IndexFunc(shards, func(held *Shard) bool { return held.Name == name }); at >= 0 {
		return shards[at]
	}
	return nil
}

// Leaderless returns the names of the shards for which this server knows no leader.
func (s *Set) Leaderless() (names []string) {
	for _, held := range s.Shards() {
		if held.Leader() == "" {
			names = append(names, held.Name)
		}
	}
	return names
}

// WatchShards is Store.Watch on every shard. It also signals when one is opened or closed.
func (s *Set) WatchShards(ctx context.Context, signal chan<- struct{}, changes ...fsm.Change) {
	watch := &shardWatch{ctx: ctx, signal: signal, changes: changes}

	s.watching.Lock()
	defer s.watching.Unlock()
	for _, held := range s.Shards() {
		held.Store.Watch(ctx, signal, changes...)
	}

	if s.watches == nil {
		s.watches = map[*shardWatch]struct{}{}
	}
	s.watches[watch] = struct{}{}
	context.AfterFunc(ctx, func() {
		s.watching.Lock()
		defer s.watching.Unlock()
		delete(s.watches, watch)
	})
}

// Follow opens and closes shards as root makes and removes them, and runs work on each for as long as it is open.
// It returns when ctx ends and all work has, or with the error of a shard that cannot be opened.
func (s *Set) Follow(ctx context.Context, work func(ctx context.Context, held *Shard)) error {
	var working sync.WaitGroup
	defer working.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	changed, stops := make(chan struct{}, 1), map[*Shard]context.CancelFunc{}
	s.Root.Store.Watch(ctx, changed, fsm.Change{Topic: root.TopicShards})

	for {
		if err := s.align(); err != nil {
			return err
		}

		open := s.Shards()
		for held, stop := range stops {
			if !slices.Contains(open, held) {
				stop()
				delete(stops, held)
			}
		}
		for _, held := range open {
			if stops[held] == nil {
				life, stop := context.WithCancel(ctx)
				stops[held] = stop
				working.Go(func() { work(life, held) })
			}
		}

		if !pace.Await(ctx, changed) {
			return nil
		}
	}
}

// GroupsDir is in a server's directory, and has one for each group.
const GroupsDir = "groups"

// GroupName is also that of the shard's directory. With the id in it, no server takes a removed shard's log for its namesake's.
func GroupName(name string, id uint64) string {
	if id == 0 {
		return name
	}
	return name + "." + strconv.FormatUint(id, 10)
}

// align opens the shards that root has, and deletes those that it has removed.
func (s *Set) align() error {
	s.aligning.Lock()
	defer s.aligning.Unlock()
	state := s.Root.Store.State()
	if s.closed || state.Cluster == nil {
		return nil
	}

	for _, held := range s.Shards() {
		if removed(state, held.Name, held.ID) {
			s.publish(slices.DeleteFunc(slices.Clone(s.Shards()), func(other *Shard) bool { return other == held }), nil)
			if err := held.Close(); err != nil {
				return fmt.Errorf("closing shard %s: %w", held.Name, err)
			}
		}
	}
	for record := range state.Shards() {
		if s.find(record.Name) == nil {
			if err := s.open(record.Name, record.ID, record.Founder == s.node.ID()); err != nil {
				return err
			}
		}
	}
	return s.sweep(state)
}

// removed is false for a shard that is newer than this copy of root.
func removed(state *root.State, name string, id uint64) bool {
	record := state.Shard(name)
	return id != 0 && id <= state.Sequence && (record == nil || record.ID != id)
}

// sweep deletes the directories of removed shards, also of those that went while this server was away.
func (s *Set) sweep(state *root.State) error {
	entries, err := os.ReadDir(s.node.Dir())
	for _, entry := range entries {
		name, number, _ := strings.Cut(entry.Name(), ".")
		if id, _ := strconv.ParseUint(number, 10, 64); removed(state, name, id) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.node.Dir(), entry.Name())))
		}
	}
	return err
}

func (s *Set) open(name string, id uint64, found bool) error {
	store := shard.NewStore()
	group, err := s.node.Open(GroupName(name, id), store, found)
	if err != nil {
		return fmt.Errorf("opening shard %s: %w", name, err)
	}

	held := &Shard{Group: Group{Group: group, Name: name, ID: id}, Store: store}
	s.publish(append(slices.Clone(s.Shards()), held), held)
	return nil
}

// publish replaces the list of shards, of which one may be new.
func (s *Set) publish(shards []*Shard, added *Shard) {
	s.watching.Lock()
	defer s.watching.Unlock()

	s.shards.Store(&shards)
	for watch := range s.watches {
		if added != nil {
			added.Store.Watch(watch.ctx, watch.signal, watch.changes...)
		}
		fsm.Signal(watch.signal)
	}
}
