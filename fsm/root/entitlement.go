package root

import (
	"iter"

	"github.com/twine/twine/fsm"
)

// TopicEntitlement changes with an entitlement's record.
const TopicEntitlement fsm.Topic = "entitlement"

// Entitlement says which shard holds an entitlement's jobs.
type Entitlement struct {
	Name  string `codec:"name"`
	Shard string `codec:"shard"`
	// Epoch rises with each change of shard.
	Epoch uint64 `codec:"epoch"`
}

var entitlementTable = fsm.MapTable("entitlements",
	func(s *State) *fsm.Map[string, *Entitlement] { return &s.entitlements },
	func(entitlement *Entitlement) string { return entitlement.Name })

// Entitlement returns the named entitlement, or nil.
func (s *State) Entitlement(name string) *Entitlement { return s.entitlements.Get(name) }

// Entitlements yields the entitlements in the order of their names.
func (s *State) Entitlements() iter.Seq[*Entitlement] { return s.entitlements.Values() }
