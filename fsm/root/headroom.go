package root

import (
	"slices"

	"github.com/twine/twine/structs"
)

// Headroom is an entitlement's promise against the machines that it owns. Planners and
// root's commands ask it alike, and keep it up to date with what they decide.
type Headroom struct {
	*Entitlement

	state *State
	// Profile is nil if it has none.
	Profile *Profile
	// Held has what counts against each quota of the promise.
	Held []structs.Amount
	// Stray counts the machines that it owns and that no quota is for.
	Stray int
	Loans structs.Amount
}

// Headroom returns the headroom of an entitlement that exists.
func (s *State) Headroom(name string) *Headroom {
	h := &Headroom{Entitlement: s.Entitlement(name), state: s}
	h.Profile, h.Held = s.Profile(h.Spec.Profile), make([]structs.Amount, len(h.Promise))

	for _, holding := range s.Machines.Holdings(name) {
		rru := s.RRU(holding.Type)
		holding.Owned.RRU, holding.Loans.RRU = rru*structs.RRU(holding.Owned.Machines), rru*structs.RRU(holding.Loans.Machines)
		h.Loans = h.Loans.Add(holding.Loans)

		if at := h.quotaFor(holding.Region, holding.Datacenter, holding.Type); at >= 0 {
			h.Held[at] = h.Held[at].Add(holding.Owned)
		} else {
			h.Stray += holding.Owned.Machines
		}
	}
	return h
}

// Copy returns a Headroom that goes its own way.
func (h *Headroom) Copy() *Headroom {
	copied := *h
	copied.Held = slices.Clone(h.Held)
	return &copied
}

// Amount returns what a machine counts for.
func (s *State) Amount(facts *structs.Facts) structs.Amount {
	amount := structs.AmountOf(facts.Capacity)
	amount.Machines, amount.RRU = 1, s.RRU(facts.Type)
	return amount
}

// QuotaFor returns the place of the quota that a machine would count against, or -1.
func (h *Headroom) QuotaFor(facts *structs.Facts) int {
	return h.quotaFor(facts.Topology.Region, facts.Topology.Datacenter, facts.Type)
}

func (h *Headroom) quotaFor(region, datacenter, machineType string) int {
	if !h.Spec.Pins(region, datacenter) {
		return -1
	}
	return structs.QuotaFor(h.Promise, region, machineType)
}

// Admits reports whether the entitlement may own one more machine like this.
func (h *Headroom) Admits(facts *structs.Facts) bool {
	at := h.QuotaFor(facts)
	return at >= 0 && h.Promise[at].Admits(h.Held[at], h.state.Amount(facts))
}

// OpenIn reports whether it could own some further machine in the region, or with "" in any.
func (h *Headroom) OpenIn(region string) bool {
	least := structs.Amount{Machines: 1, RRU: 1, CPU: 1, Memory: 1, GPU: 1, Power: 1}
	for i := range h.Promise {
		if quota := &h.Promise[i]; (region == "" || quota.Region == "" || quota.Region == region) && quota.Admits(h.Held[i], least) {
			return true
		}
	}
	return false
}

// Count adds a machine to those that it owns, or with -1 takes it off.
func (h *Headroom) Count(facts *structs.Facts, sign int) {
	if at := h.QuotaFor(facts); at >= 0 {
		h.Held[at] = h.Held[at].Add(h.state.Amount(facts).Times(sign))
	} else {
		h.Stray += sign
	}
}
