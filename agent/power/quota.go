package power

import (
	"cmp"
	"slices"
	"sort"

	"github.com/twine/twine/structs"
)

const (
	// leastQuota is the least that the kernel takes.
	leastQuota = structs.Core / 100
	// A run that is not held back is left room to grow: headroomPercent of what it uses, and leastHeadroom more.
	headroomPercent = 25
	leastHeadroom   = structs.Core / 20
	// A quota within one part in steadyParts of what is wanted is left, since each write hands out a period's quota anew.
	steadyParts = 50
)

// price returns what a core will draw once the caps hold. That depends on the load, which depends on
// the caps, so the load is solved for. Steering by the error instead would swing wherever the curve is not straight.
func (e *estimator) price(classes []*class) structs.Watts {
	wants := make([]structs.CPU, len(classes))
	var most structs.CPU
	for i, each := range classes {
		if wants[i] = each.cpu; each.Throttled {
			wants[i] = max(e.capacity.CPU, 2*each.cpu)
		}
		most += wants[i]
	}

	settled := sort.Search(int(most), func(total int) bool {
		price, allowed := e.priceAt(structs.CPU(total)), structs.CPU(0)
		for i, each := range classes {
			if each.capped {
				allowed += min(wants[i], coresFor(each.bound, price))
			} else {
				allowed += wants[i]
			}
		}
		return allowed <= structs.CPU(total)
	})
	return e.priceAt(structs.CPU(settled))
}

func (e *estimator) priceAt(total structs.CPU) structs.Watts {
	// A load is too coarse to divide by when it is near zero.
	load, cpu := max(loadOf(total, e.capacity.CPU), leastLoad), total
	if total < e.capacity.CPU {
		cpu = max(1, e.capacity.CPU*structs.CPU(load)/structs.FullLoad)
	}
	return max(1, e.ofTasksAt(load).Part(int64(structs.Core), int64(cpu)))
}

func coresFor(watts, price structs.Watts) structs.CPU {
	return structs.CPU(min(float64(watts)*float64(structs.Core)/float64(price), float64(structs.MaxCPU)))
}

// divide shares cores by what the runs have reserved. What one has no use for goes to the others, and what none has
// is spread over all. A run whose own limit is no higher than its part gets 0, which is no cap.
func divide(budget structs.CPU, uses []*use) []structs.CPU {
	weights, wants, order := make([]int64, len(uses)), make([]structs.CPU, len(uses)), make([]int, len(uses))
	var allWeights int64
	for i, run := range uses {
		weights[i], wants[i], order[i] = int64(max(run.Reserved.CPU, leastQuota)), run.wants(budget), i
		allWeights += weights[i]
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(int64(wants[a])*weights[b], int64(wants[b])*weights[a]) })

	quotas, weightsLeft := make([]structs.CPU, len(uses)), allWeights
	for _, i := range order {
		quotas[i] = min(wants[i], structs.CPU(int64(budget)*weights[i]/weightsLeft))
		budget, weightsLeft = budget-quotas[i], weightsLeft-weights[i]
	}

	for i, run := range uses {
		quotas[i] = max(leastQuota, quotas[i]+structs.CPU(int64(budget)*weights[i]/allWeights))
		if run.CPUMax > 0 && quotas[i] >= run.CPUMax {
			quotas[i] = 0
		}
	}
	return quotas
}

func (u *use) wants(most structs.CPU) structs.CPU {
	if u.CPUMax > 0 {
		most = min(most, u.CPUMax)
	}
	if u.pressing || u.fresh {
		return most
	}
	return min(most, u.cpu+u.cpu*headroomPercent/100+leastHeadroom)
}

func differs(inForce, wanted structs.CPU) bool {
	return max(inForce-wanted, wanted-inForce) > wanted/steadyParts
}
