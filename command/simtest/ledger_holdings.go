package simtest

import (
	"cmp"
	"iter"
	"slices"

	"github.com/twine/twine/fsm/shard"
)

// holdings are the entitlements of all shards, each as it last was while it was not frozen. They are in the order of
// their names. A deleted one may linger in one shard while another has its namesake, which then comes first.
type holdings []*shard.Entitlement

// after returns the holdings once a shard has gone from one state to the next.
func (h holdings) after(before, now *shard.State) holdings {
	next := slices.Collect(now.Entitlements())
	for _, e := range h {
		has := func(state *shard.State) bool {
			return state.Entitlement(e.Name) != nil && state.Entitlement(e.Name).ID == e.ID
		}
		if deleted := has(before) && now.Holding(e.Name) == nil; !deleted && !has(now) {
			next = append(next, e)
		}
	}

	slices.SortFunc(next, func(a, b *shard.Entitlement) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(b.ID, a.ID)) })
	return next
}

func (h holdings) find(wanted func(*shard.Entitlement) bool) *shard.Entitlement {
	if at := slices.IndexFunc(h, wanted); at >= 0 {
		return h[at]
	}
	return nil
}

func (h holdings) withID(name string, id uint64) *shard.Entitlement {
	return h.find(func(e *shard.Entitlement) bool { return e.Name == name && e.ID == id })
}

func (h holdings) Entitlement(name string) *shard.Entitlement {
	return h.find(func(e *shard.Entitlement) bool { return e.Name == name })
}

func (h holdings) Entitlements() iter.Seq[*shard.Entitlement] { return slices.Values(h) }

func (h holdings) Owners() iter.Seq[*shard.Entitlement] {
	return slices.Values(slices.DeleteFunc(slices.Clone(h), func(e *shard.Entitlement) bool { return e.Spec.Parent != "" }))
}

func (h holdings) Machine(id string) (*shard.Entitlement, *shard.Machine) {
	if owner := h.find(func(e *shard.Entitlement) bool { return e.Spec.Parent == "" && e.Machine(id) != nil }); owner != nil {
		return owner, owner.Machine(id)
	}
	return nil, nil
}
