package scheduler

import (
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
)

// yieldDelay is how long a machine keeps watts that no task reserves, so that a replacement in the same place needs no word from root.
const yieldDelay = 2 * time.Second

// noteSpareWatts takes in a machine as it is now, or nil if it is gone, and reports whether it has any.
func (f *family) noteSpareWatts(id string, machine *shard.Machine) bool {
	if machine == nil || !machine.SparesPower() {
		delete(f.spareWatts, id)
		return false
	}
	if _, known := f.spareWatts[id]; !known {
		f.spareWatts[id] = time.Time{}
	}
	return true
}

// yieldPower gives up the watts that have been spare for long enough. With root away they could not be had again.
func (p *pass) yieldPower(kept map[string]bool) {
	given := shard.Return{Entitlement: p.name}
	for _, id := range slices.Sorted(maps.Keys(p.spareWatts)) {
		if !p.noteSpareWatts(id, p.owner.Machine(id)) || kept[id] || !p.view.Reachable {
			continue
		}

		if p.spareWatts[id].IsZero() {
			p.spareWatts[id] = p.now.Add(yieldDelay)
		}
		if due := p.spareWatts[id]; p.now.Before(due) {
			p.idle.due = pace.Earlier(p.idle.due, due)
		} else if len(given.Machines) < maxReturns {
			given.Machines = append(given.Machines, id)
		} else {
			p.scheduler.schedule(p.family)
		}
	}

	if len(given.Machines) > 0 {
		p.step.Plan.Yields = append(p.step.Plan.Yields, given)
		p.bytes -= len(given.Machines) * stepBytes
	}
}

// allowed reports whether the shard has every allowance of the claim as root has it.
func allowed(view View, claim root.Claim) bool {
	owner := view.Shard.Entitlement(claim.Entitlement)
	return owner == nil || !slices.ContainsFunc(claim.Allow, func(wanted root.Allowance) bool {
		record, held := view.Root.Machines.Get(wanted.Machine), owner.Machine(wanted.Machine)
		return record != nil && held != nil && record.Power != nil && held.Power != nil && held.Power.Serial < record.Power.Serial
	})
}
