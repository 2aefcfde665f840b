package allocator

import (
	"fmt"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

func (b *barrier) word(refusal shard.Refusal, hasGPU bool) *fleet.Bar {
	name, quota := refusal.Account.Name, refusal.Quota
	switch refusal.Short {
	case shard.ShortDatacenter:
		return &fleet.Bar{Test: "datacenter", Reason: "is|are outside the datacenters of " + name, Remedy: "add a datacenter to " + name}
	case shard.ShortPlace:
		return &fleet.Bar{
			Test: "place", Reason: "is|are of a region or type that " + name + " has no quota for",
			Remedy: "give " + name + " a quota there, or set borrow = true",
		}
	}

	held, vanished := b.counted(refusal)
	bar := &fleet.Bar{
		Test:   "quota",
		Reason: fmt.Sprintf("is|are beyond the quota of %s %s (%s), ", name, quota.Where(), quota.Size()),
		Remedy: fmt.Sprintf("raise the quota of %s %s, or set borrow = true", name, quota.Where()),
	}
	if refusal.Short == shard.ShortLoan && !hasGPU && wantsOnlyGPUs(quota, held) {
		bar.Reason += "which takes no machine that has no GPU"
		bar.Remedy = fmt.Sprintf("add more cpu to the quota of %s %s, or set borrow = true", name, quota.Where())
		return bar
	}

	if bar.Reason += fullness(refusal, held); vanished > 0 {
		bar.Reason += fmt.Sprintf(" (a mass loss took down %d of its machines, which still use up the quota "+
			"until they return or `twine operator resume`)", vanished)
		bar.Remedy = "run `twine operator resume` if those machines are gone, " + bar.Remedy
	}
	return bar
}

// counted returns what the machines under a refusal's quota offer, and how many that use it up are down and waited for.
func (b *barrier) counted(refusal shard.Refusal) (held structs.Amount, vanished int) {
	account := refusal.Account
	charged := func(task structs.TaskID) bool { return account.Spec.Parent == "" || task.Entitlement == account.Name }

	for machine := range b.member.Machines() {
		at := structs.QuotaFor(account.Spec.Quotas, machine.Facts.Topology.Region, machine.Facts.Type)
		if at < 0 || account.Spec.Quotas[at].Where() != refusal.Quota.Where() || machine.Lost() || machine.Draining() ||
			b.member.BarsLoan(machine.Loan) {
			continue
		}

		held = held.Add(structs.AmountOf(machine.Facts.Capacity)).Add(structs.Amount{Machines: 1})
		if machine.Held && (refusal.Short == shard.ShortLoan || slices.ContainsFunc(machine.Tasks, charged)) {
			vanished++
		}
	}
	return held, vanished
}

func countsMachines(quota *structs.Quota) bool { return quota.Machines != nil || quota.RRU != nil }

// wantsOnlyGPUs reports whether GPUs are all that the quota states, or all that it still lacks.
func wantsOnlyGPUs(quota *structs.Quota, held structs.Amount) bool {
	return !countsMachines(quota) && quota.GPU != nil && (held.GPU < *quota.GPU || (quota.CPU == nil && quota.Memory == nil)) &&
		quota.Power == nil
}

// fullness says why a quota has no room.
func fullness(refusal shard.Refusal, held structs.Amount) string {
	switch {
	case refusal.Short == "cpu":
		return fmt.Sprintf("of which %s cpu is used", refusal.Used.CPU)
	case refusal.Short == "memory":
		return fmt.Sprintf("of which %s of memory is used", refusal.Used.Memory)
	case refusal.Short == "gpu":
		return fmt.Sprintf("of which %s gpu is used", refusal.Used.GPU)
	case refusal.Short == "power":
		return fmt.Sprintf("of which %s is used", refusal.Used.Power)
	case countsMachines(refusal.Quota) || held.Machines == 0:
		return "which it has reached"
	case held.Machines == 1:
		return "as its 1 machine already offers that much"
	}
	return fmt.Sprintf("as its %d machines already offer that much", held.Machines)
}
