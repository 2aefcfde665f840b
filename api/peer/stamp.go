package peer

import "cmp"

// Stamp orders the desired sets that a machine is sent. An agent keeps the
// highest that it has seen and ignores lower ones, so a lagging server is harmless.
type Stamp struct {
	Generation       uint64 `codec:"generation"`
	GrantEpoch       uint64 `codec:"grant_epoch"`
	EntitlementEpoch uint64 `codec:"entitlement_epoch"`
	Index            uint64 `codec:"index"`
}

// Compare returns -1, 0 or +1 as s is older than, as old as or newer than other.
func (s Stamp) Compare(other Stamp) int {
	return cmp.Or(
		cmp.Compare(s.Generation, other.Generation),
		cmp.Compare(s.GrantEpoch, other.GrantEpoch),
		cmp.Compare(s.EntitlementEpoch, other.EntitlementEpoch),
		cmp.Compare(s.Index, other.Index),
	)
}
