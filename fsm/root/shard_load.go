package root

import (
	"cmp"
	"slices"

	"github.com/twine/twine/structs"
)

// Weight is how much of a shard's work an entitlement is, as far as root knows: one, and one for each of its machines.
func (s *State) Weight(entitlement string) int { return 1 + s.Machines.CountOf(entitlement) }

// loads has the sum of the weights in each shard, and the shards that are down.
type loads struct {
	sums map[string]int
	down []string
}

func (s *State) loads(down []string) loads {
	sums := map[string]int{}
	for record := range s.Entitlements() {
		sums[record.Shard] += s.Weight(record.Name)
	}
	return loads{sums, down}
}

// choose returns the least loaded shard for a new entitlement: of those in its region if it has one and there are any.
func (l loads) choose(s *State, spec *structs.Entitlement) string {
	open := slices.DeleteFunc(slices.Collect(s.Shards()), func(shard *Shard) bool { return !shard.Takes(spec) })
	best := slices.MinFunc(open, func(a, b *Shard) int {
		return cmp.Or(falseFirst(slices.Contains(l.down, a.Name), slices.Contains(l.down, b.Name)),
			cmp.Compare(b.Region, a.Region), cmp.Compare(l.sums[a.Name], l.sums[b.Name]), cmp.Compare(a.ID, b.ID))
	})
	l.sums[best.Name]++
	return best.Name
}

// Takes reports whether the shard suits an entitlement. One of a region is for those that live only there.
func (shard *Shard) Takes(spec *structs.Entitlement) bool {
	return shard.Founder == "" && (shard.Region == "" || shard.Region == spec.Region())
}
