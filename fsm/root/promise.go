package root

import (
	"cmp"
	"slices"

	"github.com/twine/twine/structs"
)

// promiseOf returns the entitlement's own quotas or, failing that, the sums of its children's. A machine counts
// against only one quota, so each of theirs is added to the widest that takes in all its machines.
func (s *State) promiseOf(record *Entitlement) []structs.Quota {
	if len(record.Spec.Quotas) > 0 {
		return record.Spec.Quotas
	}

	var quotas []structs.Quota
	for _, child := range record.Children {
		quotas = append(quotas, s.Entitlement(child).Spec.Quotas...)
	}
	narrowness := func(quota structs.Quota) int { return min(1, len(quota.Region)) + min(1, len(quota.Type)) }
	slices.SortStableFunc(quotas, func(a, b structs.Quota) int { return cmp.Compare(narrowness(a), narrowness(b)) })

	var sums []structs.Quota
	for _, quota := range quotas {
		at := structs.QuotaFor(sums, quota.Region, quota.Type)
		if at < 0 {
			sums = append(sums, quota)
			continue
		}
		sum := &sums[at]
		sum.CPU, sum.Memory, sum.GPU = addBounds(sum.CPU, quota.CPU), addBounds(sum.Memory, quota.Memory), addBounds(sum.GPU, quota.GPU)
		sum.Power = addBounds(sum.Power, quota.Power)
	}
	return sums
}

// addBounds stops far below an overflow, and far above any fleet.
func addBounds[T ~int64](a, b *T) *T {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(min(*a+*b, 1<<61))
}
