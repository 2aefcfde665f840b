package allocator

import "github.com/twine/twine/server/allocator/fleet"

var barUnheld = &fleet.Bar{Test: "unheld", Reason: "is|are not held by the entitlement, and an opportunistic task takes no machine"}

// offer returns the bar of every machine for an opportunistic task whose owner offers nothing, or nil.
func (b *barrier) offer() *fleet.Bar {
	if !b.spec.Opportunistic || b.member.Owner.Spec.Reclaim != nil {
		return nil
	}
	return &fleet.Bar{Test: "reclaim", Reason: "offers|offer nothing, since entitlement " + b.member.Owner.Name + " has no reclaim block"}
}
