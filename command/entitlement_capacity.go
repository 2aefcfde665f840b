package command

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twine/twine/structs"
)

// capacityRows is the table of what an entitlement is promised, holds and uses.
type capacityRows struct {
	table

	// holdsMachines is false for a child.
	holdsMachines bool
	// uncapped says that tasks may use more than is promised, so their use is no share of it.
	uncapped bool
	// showsRRU and showsGPU are false where those columns would say nothing.
	showsRRU, showsGPU, showsPower bool
}

// capacityTable has rows for each quota and then the totals. A lone quota needs no rows apart from the totals.
func capacityTable(status *structs.EntitlementStatus) *table {
	machines := status.Held.Add(status.Loans)
	rows := &capacityRows{
		table:         *newTable("QUOTA", "CAPACITY", "MACHINES", "RRU", "CPU", "MEMORY", "GPU", "POWER", "TASKS"),
		holdsMachines: status.Parent == "",
		uncapped:      onlyChildrenHaveQuotas(status),
		showsRRU: machines.RRU != structs.RRU(machines.Machines)*structs.WholeRRU ||
			slices.ContainsFunc(status.Promised, func(quota structs.Quota) bool { return quota.RRU != nil }),
		showsGPU: machines.GPU > 0 || status.Used.GPU > 0 || status.Waiting.GPU > 0 ||
			slices.ContainsFunc(status.Promised, func(quota structs.Quota) bool { return quota.GPU != nil }),
		showsPower: slices.ContainsFunc(status.Promised, func(quota structs.Quota) bool { return quota.Power != nil }),
	}

	var total string
	var promise structs.Quota
	if len(status.Quotas) == 1 {
		promise = status.Quotas[0].Promised
		rows.addPromise(total, promise)
	} else {
		for _, quota := range status.Quotas {
			total = "(total)"
			name := nameQuota(quota.Promised)
			rows.addPromise(name, quota.Promised)
			rows.addMachines(name, "held", quota.Held, quota.Promised)
			rows.addTasks(name, "used", quota.Used, quota.Promised)
		}
	}

	rows.addMachines(total, "held", status.Held, promise)
	rows.addMachines(total, "loans", status.Loans, structs.Quota{})
	rows.addTasks(total, "used", status.Used, promise)
	rows.addTasks(total, "borrowed", status.Borrowed, structs.Quota{})
	if status.Spec.Reclaim != nil || status.Reclaimed.Tasks > 0 {
		rows.addTasks(total, "reclaimed", status.Reclaimed, structs.Quota{})
	}
	rows.addTasks(total, "waiting", status.Waiting, structs.Quota{})

	rows.dropIfEmpty("QUOTA", "MACHINES", "RRU", "GPU", "POWER")
	return &rows.table
}

// nameQuota returns "REGION" or "REGION/TYPE".
func nameQuota(quota structs.Quota) string {
	name := cmp.Or(quota.Region, "anywhere")
	if quota.Type != "" {
		name += "/" + quota.Type
	}
	return name
}

func (r *capacityRows) addPromise(name string, quota structs.Quota) {
	r.add(name, "promised", ifSet(quota.Machines), ifSet(quota.RRU), ifSet(quota.CPU), ifSet(quota.Memory), ifSet(quota.GPU),
		ifSet(quota.Power), "")
}

func (r *capacityRows) addMachines(name, what string, held structs.Amount, promise structs.Quota) {
	if r.holdsMachines {
		r.add(name, what, against(held.Machines, promise.Machines), onlyIf(r.showsRRU, against(held.RRU, promise.RRU)),
			held.CPU, held.Memory, onlyIf(r.showsGPU, held.GPU), "", "")
	}
}

func (r *capacityRows) addTasks(name, what string, used structs.Demand, promise structs.Quota) {
	if r.uncapped {
		promise = structs.Quota{}
	}
	r.add(name, what, "", "", against(used.CPU, promise.CPU), against(used.Memory, promise.Memory),
		onlyIf(r.showsGPU, against(used.GPU, promise.GPU)), onlyIf(r.showsPower, against(used.Power, promise.Power)), used.Tasks)
}

// against returns an amount with its share of the bound, if there is one. The share
// is rounded down, so that it reads 100% only when nothing is left.
func against[T ~int | ~int64](amount T, bound *T) string {
	if bound == nil || *bound == 0 {
		return fmt.Sprint(amount)
	}
	return fmt.Sprintf("%v (%d%%)", amount, int64(100*float64(amount)/float64(*bound)))
}
