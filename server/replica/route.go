package replica

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/structs"
)

// ErrStarting refuses a request that comes before this server has any of root's state.
var ErrStarting = structs.Errorf(structs.CodeUnavailable, "this server has not caught up with its cluster yet")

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
	if held := s.Shard(record.Shard); held != nil {
		return held, nil
	}
	return nil, ErrStarting
}

// StateOf returns a state to read an entitlement from, which lacks it if no shard has it here. The groups are
// not in step with each other, so around a migration it may be in another shard than root says, or leave a gap.
func (s *Set) StateOf(entitlement string) *shard.State {
	state := s.holder(entitlement)
	if found, proven := s.gapIn(state, entitlement); found {
		s.gaps.note(entitlement, proven)
	}
	return state
}

func (s *Set) holder(entitlement string) *shard.State {
	named, err := s.ShardOf(entitlement)
	if err != nil {
		return &shard.State{}
	}
	if state := named.Store.State().Holding(entitlement); state != nil {
		return state
	}

	for _, held := range s.Shards() {
		if state := held.Store.State().Holding(entitlement); state != nil {
			return state
		}
	}
	return &shard.State{}
}

// Await waits until the shard that root names for an entitlement has it here, and not frozen. It returns false if ctx ends first.
func (s *Set) Await(ctx context.Context, entitlement string) bool {
	return s.await(ctx, func() bool {
		held, err := s.ShardOf(entitlement)
		return err == nil && held.Store.State().Entitlement(entitlement) != nil
	})
}

// AwaitRoot waits until this server has the cluster's keys. It returns false if ctx ends first.
func (s *Set) AwaitRoot(ctx context.Context) bool {
	return s.await(ctx, func() bool { return s.Root.Store.State().Cluster != nil })
}

// AwaitResume waits while a restored cluster is held, and returns false if ctx ends first.
// A server that has none of root's state yet cannot tell, and waits too.
func (s *Set) AwaitResume(ctx context.Context) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	changed := make(chan struct{}, 1)
	s.Root.Store.Watch(ctx, changed, fsm.Change{Topic: root.TopicRestore})
	for s.AwaitRoot(ctx) && s.Root.Store.State().Held() && ctx.Err() == nil {
		pace.Await(ctx, changed)
	}
	return ctx.Err() == nil
}

func (s *Set) await(ctx context.Context, done func() bool) bool {
	if done() {
		return true
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	changed := make(chan struct{}, 1)
	s.Root.Store.Watch(ctx, changed, fsm.Change{Topic: root.TopicEntitlement})
	s.WatchShards(ctx, changed, fsm.Change{Topic: shard.TopicTerms})

	for !done() {
		if !pace.Await(ctx, changed) {
			return false
		}
	}
	return true
}

// Home is the log of whichever shard holds an entitlement. It is for a caller that has other servers to try.
type Home struct {
	set         *Set
	entitlement string
}

// Home returns the log of an entitlement.
func (s *Set) Home(entitlement string) Home { return Home{s, entitlement} }

// Propose implements fsm.Log. An entry that finds the entitlement frozen, or gone to another shard, waits for it and is sent again.
func (h Home) Propose(ctx context.Context, entry []byte) ([]byte, error) {
	for {
		held, err := h.set.ShardOf(h.entitlement)
		if err != nil {
			return nil, err
		}
		answer, err := held.Impatient().Propose(ctx, entry)
		if err != nil || structs.CodeOf(fsm.DecodeAnswer(answer, nil)) != structs.CodeUnavailable {
			return answer, held.blame(err)
		}

		// Until this replica has seen the freeze, the entitlement seems to be there.
		arrived := func() bool {
			now, err := h.set.ShardOf(h.entitlement)
			return err != nil || now.Store.State().Entitlement(h.entitlement) != nil
		}
		if held.Sync(ctx) != nil || !h.set.await(ctx, arrived) {
			return answer, nil //nolint:nilerr // The answer has the refusal.
		}
	}
}

// Sync brings root, and the shards of the entitlements, up to date with the writes that have been acknowledged.
func (s *Set) Sync(ctx context.Context, entitlements ...string) error {
	if err := s.syncOnce(ctx, entitlements); err != nil {
		return err
	}

	// A migration may have ended between root's turn and the shard's.
	if slices.ContainsFunc(entitlements, s.hasGap) {
		return s.syncOnce(ctx, entitlements)
	}
	return nil
}

func (s *Set) syncOnce(ctx context.Context, entitlements []string) error {
	groups := func() []Group {
		groups := []Group{s.Root.Group}
		for _, name := range entitlements {
			if held, err := s.ShardOf(name); err == nil && !slices.Contains(groups, held.Group) {
				groups = append(groups, held.Group)
			}
		}
		return groups
	}

	// Root may show that an entitlement is new, or has migrated.
	sync := func(group Group) error { return group.Sync(ctx) }
	first := groups()
	if err := errors.Join(each(first, sync)...); err != nil {
		return err
	}
	return errors.Join(each(slices.DeleteFunc(groups(), func(group Group) bool { return slices.Contains(first, group) }), sync)...)
}

// SyncJob is Sync for a read of one job. Root may be far from a region's shard, so it is not asked if that has the job:
// the job is then no fleet job, and its entitlement has neither migrated nor been deleted.
func (s *Set) SyncJob(ctx context.Context, id structs.JobID) error {
	if held, err := s.ShardOf(id.Entitlement); err == nil && id.Name != "" && s.isRegional(held) {
		if err := held.Sync(ctx); err != nil {
			return err
		}
		if _, job := held.Store.State().Job(id); job != nil && job.Move == nil {
			return nil
		}
	}
	return s.Sync(ctx, id.Entitlement)
}

func (s *Set) isRegional(held *Shard) bool {
	record := s.Root.Store.State().Shard(held.Name)
	return record != nil && record.Region != ""
}

// CheckShards says why entitlements that are in several shards cannot all be written to now.
func (s *Set) CheckShards(ctx context.Context, entitlements ...string) error {
	var groups []Group
	for _, name := range entitlements {
		if held, err := s.ShardOf(name); err == nil && !slices.Contains(groups, held.Group) {
			groups = append(groups, held.Group)
		}
	}
	if len(groups) < 2 {
		return nil
	}
	return cmp.Or(each(groups, func(group Group) error { return group.Sync(ctx) })...)
}

// SyncAll brings every group up to date, and returns the names of those for which it could not.
func (s *Set) SyncAll(ctx context.Context) (behind []string) {
	groups := s.Groups()
	for i, err := range each(groups, func(group Group) error { return group.Sync(ctx) }) {
		if err != nil {
			behind = append(behind, groups[i].Name)
		}
	}
	return behind
}

func each(groups []Group, do func(Group) error) []error {
	failures := make([]error, len(groups))

	var running sync.WaitGroup
	for i, group := range groups {
		running.Go(func() { failures[i] = do(group) })
	}
	running.Wait()
	return failures
}
