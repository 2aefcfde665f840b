package replica

import (
	"sync"

	"github.com/twine/twine/fsm/shard"
)

// gapCounts are by entitlement, and under "" for all.
type gapCounts struct {
	mutex         sync.Mutex
	found, proven map[string]uint64
}

func (g *gapCounts) note(entitlement string, proven bool) {
	g.mutex.Lock()
	defer g.mutex.Unlock()

	if g.found == nil {
		g.found, g.proven = map[string]uint64{}, map[string]uint64{}
	}
	for _, name := range []string{entitlement, ""} {
		if g.found[name]++; proven {
			g.proven[name]++
		}
	}
}

// Gaps counts the times that StateOf has found no copy of an entitlement that root has, or only one from before a migration.
// With no name it is for all. Sync closes a gap, since a shard drops its copy only once root has named the next.
//
// A gap is proven if root shows a migration. Otherwise root lags too, or the entitlement is so new that its shard has yet to adopt it.
func (s *Set) Gaps(entitlement string) (found, proven uint64) {
	s.gaps.mutex.Lock()
	defer s.gaps.mutex.Unlock()
	return s.gaps.found[entitlement], s.gaps.proven[entitlement]
}

// gapIn judges the state that holder has returned for an entitlement.
func (s *Set) gapIn(state *shard.State, entitlement string) (found, proven bool) {
	record := s.Root.Store.State().Entitlement(entitlement)
	switch {
	case record == nil:
		return false, false
	case state.Has(entitlement):
		outdated := state.EpochOf(entitlement) < record.Epoch
		return outdated, outdated
	case record.Spec.Parent != "":
		_, proven = s.gapIn(s.holder(record.Spec.Parent), record.Spec.Parent)
		return true, proven
	}
	return true, record.Epoch > 1 || record.Migration != nil
}

func (s *Set) hasGap(entitlement string) bool {
	found, _ := s.gapIn(s.holder(entitlement), entitlement)
	return found
}
