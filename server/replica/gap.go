package replica

import (
	"sync"

	"github.com/twine/twine/fsm/shard"
)

// gapCounts are by entitlement, and under "" for all.
type gapCounts struct {
	mutex  sync.Mutex
	counts map[string]uint64
}

func (g *gapCounts) note(entitlement string) {
	g.mutex.Lock()
	defer g.mutex.Unlock()

	if g.counts == nil {
		g.counts = map[string]uint64{}
	}
	g.counts[entitlement]++
	g.counts[""]++
}

// Gaps counts the times that StateOf has found no copy of an entitlement that migrates, or only one from before. With no
// name it is for all. Sync closes a gap, since a shard drops its copy only once root has named the next.
func (s *Set) Gaps(entitlement string) uint64 {
	s.gaps.mutex.Lock()
	defer s.gaps.mutex.Unlock()
	return s.gaps.counts[entitlement]
}

// lagsMigration is false for an entitlement that is so new that its shard has yet to adopt it.
func (s *Set) lagsMigration(state *shard.State, entitlement string) bool {
	record := s.Root.Store.State().Entitlement(entitlement)
	switch {
	case record == nil:
		return false
	case state.Has(entitlement):
		return state.EpochOf(entitlement) < record.Epoch
	case record.Spec.Parent != "":
		return s.lagsMigration(s.holder(record.Spec.Parent), record.Spec.Parent)
	}
	return record.Epoch > 1 || record.Migration != nil
}
