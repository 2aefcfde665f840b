package profile

import (
	"cmp"
	"slices"
	"time"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/structs"
)

// lately is how far back the demand of the same day counts, which covers a first day and one that is unlike the others.
const lately = 30 * time.Minute

// Wanted returns how many machines are to be warm for an entitlement now. A machine that is taken is replaced at once,
// so a prediction need cover only what may be taken while the next one switches: the most that was at this
// time of day in the last week, or at any time in the last half hour.
func Wanted(state *root.State, record *root.Entitlement, now time.Time) int {
	wanted, profile := record.Spec.Warm.Machines, state.Profile(record.Spec.Profile)
	if !record.Spec.Warm.Predict || profile == nil {
		return wanted
	}

	// The prediction is made once in a slot, so it must also hold for what is taken at the slot's end.
	ahead := root.DemandSlot + profile.SwitchTimes().P90.Std()
	slot := now.Truncate(root.DemandSlot)
	for then := slot.Add(-lately); then.Before(slot); then = then.Add(root.DemandSlot) {
		wanted = max(wanted, state.Taken(record.Name, then, then.Add(ahead)))
	}
	for days := 1; days <= root.DemandDays; days++ {
		then := slot.Add(-time.Duration(days) * 24 * time.Hour)
		wanted = max(wanted, state.Taken(record.Name, then, then.Add(ahead)))
	}
	return min(wanted, structs.MaxWarm)
}

// keepWarm gives each entitlement as many warm machines as it wants, and returns when a prediction is next due.
func (p *planner) keepWarm() (wake time.Time) {
	kept := map[string]bool{}
	for _, owner := range p.census.Owners {
		if owner.Spec.Warm.Predict {
			wake = p.now.Truncate(root.DemandSlot).Add(root.DemandSlot)
		}
		if wanted := Wanted(p.state, owner.Entitlement, p.now); wanted > 0 {
			p.warmFor(owner, wanted, kept)
		}
	}

	for _, machine := range p.census.idle {
		if !kept[machine.ID] {
			p.step.Warm = append(p.step.Warm, root.Warming{Ticket: root.TicketOf(machine)})
		}
	}
	return wake
}

func (p *planner) warmFor(owner *Standing, wanted int, kept map[string]bool) {
	shape := owner.Profile.Shape()
	candidates := slices.DeleteFunc(slices.Clone(p.census.Free), func(machine *broker.Machine) bool {
		topology, warmFor := &machine.Facts.Topology, machine.Host().WarmFor
		return kept[machine.ID] || (warmFor != "" && warmFor != owner.Name) ||
			!owner.Spec.Pins(topology.Region, topology.Datacenter) || owner.Profile.Refuses(machine) != ""
	})

	order := func(machine *broker.Machine) int {
		if machine.Host().WarmFor != "" {
			return -1
		}
		return allocator.Chill(machine, shape)
	}
	slices.SortStableFunc(candidates, func(a, b *broker.Machine) int { return cmp.Compare(order(a), order(b)) })

	// A new version goes to one of its own machines first. Until then, those that are warm keep the last.
	unproven := owner.Profile.Rollout.State == structs.RolloutRunning && len(owner.Updated) == 0

	// Under a quota, it has no use for more than it could take.
	headroom := p.state.Headroom(owner.Name)
	for _, machine := range candidates {
		if wanted == 0 || (len(owner.Spec.Quotas) > 0 && !headroom.Admits(machine.Facts)) {
			continue
		}
		headroom.Count(machine.Facts, +1)
		wanted, kept[machine.ID] = wanted-1, true

		host := machine.Host()
		ready := host.Has(shape) || (unproven && host.Shape.Profile == shape.Profile)
		if (host.WarmFor == "" || !ready) && p.step.Steps() < maxSteps {
			p.step.Warm = append(p.step.Warm, root.Warming{Ticket: root.TicketOf(machine), Entitlement: owner.Name})
		}
	}
}
