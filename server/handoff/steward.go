// Package handoff moves machines between the pool and a shard's entitlements, and keeps the shard's
// copy of root's decisions up to date. Root grants or recalls a machine, the shard copies that, drains
// and releases it, and root takes it back. Each step is stored and can be repeated, so a new leader goes
// on from the state alone. Which machines to ask for, and how to drain one, is the scheduler's business.
package handoff

import (
	"maps"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
)

// The changes that a Steward must be told of.
var (
	RootTopics  = []fsm.Topic{broker.TopicGrant, broker.TopicRecall, root.TopicEntitlement}
	ShardTopics = []fsm.Topic{shard.TopicHandoff, shard.TopicTerms}
)

// Step is one command, for root or for the shard. Root answers with its sequence. The zero value means that there is none.
type Step struct {
	Root  root.Command
	Shard *shard.Adopt
}

// None reports whether there is nothing to do.
func (s Step) None() bool { return s.Root == nil && s.Shard == nil }

// Steward keeps one shard and root in line with each other. It is a pure core.
type Steward struct {
	shard string
	// suspects has the entitlements in which the two may differ, each with the ids of such machines.
	suspects map[string]map[string]bool
	// awaited is the sequence that root's copy must reach to show the last step.
	awaited uint64
}

// NewSteward returns the Steward of the named shard.
func NewSteward(shard string) *Steward {
	return &Steward{shard: shard, suspects: map[string]map[string]bool{}}
}

// Notice takes in the changes of both.
func (s *Steward) Notice(pool *root.State, held *shard.State, ofRoot, ofShard fsm.Changes) {
	if ofRoot.Everything || ofShard.Everything {
		s.suspectEverything(pool, held)
	}

	for _, change := range ofRoot.List {
		switch {
		case change.Topic == broker.TopicGrant:
			// After a migration, this copy of root may still name the other shard.
			if record := pool.Entitlement(change.Entitlement); record != nil && (record.Shard == s.shard || held.Has(record.Name)) {
				s.suspect(change.Entitlement, change.Name)
			}
		case change.Name != "":
			s.suspect(change.Name, "")
		default:
			for record := range pool.Entitlements() {
				s.suspect(record.Name, "")
			}
		}
	}
	for _, change := range ofShard.List {
		s.suspect(change.Entitlement, change.Name)
	}
}

func (s *Steward) suspectEverything(pool *root.State, held *shard.State) {
	for record := range pool.Entitlements() {
		s.suspect(record.Name, "")
	}
	for machine := range pool.Machines.All() {
		s.suspect(machine.Owner, machine.ID)
	}

	for entitlement := range held.Entitlements() {
		s.suspect(entitlement.Name, "")
	}
	for owner := range held.Owners() {
		for released := range owner.Releases() {
			s.suspect(owner.Name, released.ID)
		}
	}
}

func (s *Steward) suspect(entitlement, machine string) {
	if entitlement == "" {
		return
	}
	if s.suspects[entitlement] == nil {
		s.suspects[entitlement] = map[string]bool{}
	}
	if machine != "" {
		s.suspects[entitlement][machine] = true
	}
}

// Settled takes root's answer to a step.
func (s *Steward) Settled(sequence uint64) { s.awaited = max(s.awaited, sequence) }

// Next returns a step that is needed. It gives the same again until that is committed. While
// root cannot be reached it gives only the shard's, and owed says whether any for root are left.
func (s *Steward) Next(pool *root.State, held *shard.State, reachable bool) (step Step, owed bool) {
	if pool.Sequence < max(s.awaited, held.RootSeen) {
		return Step{}, true // This copy of root lags behind what is known of it.
	}

	names := slices.Sorted(maps.Keys(s.suspects))
	if gone := firstGone(pool, held, names); gone != nil {
		return Step{Shard: gone}, false
	}

	for _, name := range names {
		record := pool.Entitlement(name)
		if record == nil || record.Shard != s.shard || held.IsFrozen(&record.Spec) {
			delete(s.suspects, name)
			continue
		}

		c := &comparison{pool: pool, record: record, held: held.Entitlement(name), suspects: s.suspects[name]}
		switch step := c.next(held); {
		case step.Shard != nil || (step.Root != nil && reachable):
			return step, false
		case step.Root != nil:
			owed = true
		case len(c.suspects) == 0:
			delete(s.suspects, name)
		}
	}
	return Step{}, owed
}

// firstGone returns the step that forgets an entitlement which root has removed, a child before any parent.
func firstGone(pool *root.State, held *shard.State, names []string) (gone *shard.Adopt) {
	for _, name := range names {
		entitlement, record := held.Entitlement(name), pool.Entitlement(name)
		if entitlement == nil || !entitlement.Closed() || (record != nil && record.ID == entitlement.ID) {
			continue
		}
		if gone = (&shard.Adopt{AsOf: pool.Sequence, Entitlement: name, Gone: true}); entitlement.IsChild() {
			break
		}
	}
	return gone
}
