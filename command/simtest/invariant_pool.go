package simtest

import (
	"fmt"
	"reflect"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markIdleReturned = newMark("a machine goes back after its idle_timeout")
	markIdleWanted   = newMark("an idle machine goes back early, because another entitlement waits")
	markIdleSpare    = newMark("an idle machine stays past its idle_timeout, as a spare")
	markIdleTraded   = newMark("an idle machine goes back early, so that the promise has room for one that fits")
)

// idleSlack covers an election, and the waits of a plan for root.
const idleSlack = rest + 4*time.Second

// watchIdleMachines checks that an idle machine goes back at its idle_timeout: sooner only for someone's sake, and,
// once the world has healed and nothing else is going on, no later, unless it is one of the spares.
func watchIdleMachines(v invariant) {
	v.on.planned.add(func(p planning) {
		for _, given := range p.plan.Returns {
			for _, id := range given.Machines {
				v.checkReturn(p, p.state.Entitlement(given.Entitlement), id)
			}
		}
	})

	busyAt := map[string]time.Duration{}
	v.on.moved.add(func(moved move) { busyAt[moved.machine.id] = v.now })
	v.on.changed.add(func(c *change) {
		for _, volume := range c.before.VolumesAfter("") {
			busyAt[volume.Machine] = v.now
		}
		for _, held := range c.ended {
			busyAt[held.record.Placement.Machine] = v.now
		}
	})

	var restlessAt time.Duration
	v.on.waited.add(func(unrest string) {
		if unrest != "" || restlessAt == 0 {
			restlessAt = v.now
		}
		for e := range v.ledger.state.Owners() {
			spares := e.Spec.SpareMachines
			for machine := range e.Machines() {
				due := max(busyAt[machine.ID]+e.Spec.IdleTimeout.Std()+2*v.trouble.maxSkew, restlessAt) + idleSlack
				if v.now <= due || keepsVolumes(machine) || !isIdle(e, machine) || isDeparting(machine) || machine.Held || anyWaits(e) {
					continue
				}
				if spares--; spares >= 0 && !machine.Loan && !machine.Down() {
					v.mark(markIdleSpare)
				} else {
					v.fail("%s has been idle since %s, and %s has an idle_timeout of %s", machine.Name, busyAt[machine.ID], e.Name, e.Spec.IdleTimeout)
				}
			}
		}
	})
}

func (v invariant) checkReturn(p planning, e *shard.Entitlement, id string) {
	machine, wanted := e.Machine(id), false
	for other := range p.pool.Entitlements() {
		wanted = wanted || other.Name != e.Name && len(other.Needs) > 0
	}

	switch {
	case isDeparting(machine) || drains(machine.Unavailable) || e.ClosedRevision == e.Revision || machine.Shape.Profile != e.Spec.Profile:
	case p.now.Sub(machine.IdleSince) >= e.Spec.IdleTimeout.Std():
		v.mark(markIdleReturned)
	case wanted:
		v.mark(markIdleWanted)
	case len(e.Spec.Quotas)+len(promiseTo(p.pool, e.Name).quotas) > 0 && anyWaits(e):
		v.mark(markIdleTraded)
	default:
		v.fail("%s gives %s back after %s, and nobody waits", e.Name, machine.Name, p.now.Sub(machine.IdleSince))
	}
}

func isIdle(e *shard.Entitlement, machine *shard.Machine) bool {
	for held := range tenants(e) {
		if held.record.Placement.Machine == machine.ID && typeOf(held.job) != structs.JobSystem && !held.spec().Opportunistic {
			return false
		}
	}
	return true
}

// anyWaits reports whether a task of the family waits. Room may be kept for it while more is being made.
func anyWaits(e *shard.Entitlement) bool {
	for member := range family(e) {
		for job := range member.Jobs() {
			if wantsRoom(member, job) {
				return true
			}
		}
	}
	return false
}

// poolComplaint says which hand-off, recall, change or deletion is left half done, or is empty.
func (w *world) poolComplaint() string {
	for record := range w.ledger.pool.Entitlements() {
		if e := w.ledger.state.Entitlement(record.Name); e == nil || e.ID != record.ID || !reflect.DeepEqual(e.Spec, record.Spec) {
			return "entitlement " + record.Name + " is not in the shard as it is in root"
		} else if len(record.Needs) > 0 && !anyWaits(e) {
			return "root believes that entitlement " + record.Name + " waits"
		}
	}

	for e := range w.ledger.state.Entitlements() {
		if e.ClosedRevision == e.Revision || w.ledger.pool.Entitlement(e.Name) == nil {
			return "entitlement " + e.Name + " has not been deleted"
		}
	}
	for e := range w.ledger.state.Owners() {
		if complaint := w.ownerComplaint(e); complaint != "" {
			return "entitlement " + e.Name + " " + complaint
		}
	}
	return ""
}

func (w *world) ownerComplaint(e *shard.Entitlement) string {
	for released := range e.Releases() {
		return "has not forgotten the release of " + released.ID
	}

	spares := e.Spec.SpareMachines
	for machine := range e.Machines() {
		switch record := w.ledger.pool.Machines.Get(machine.ID); {
		case record.Loan != machine.Loan || isLost(machine) == record.DownSince.IsZero():
			return fmt.Sprintf("has %+v, and root has %+v", *machine, *record)
		case !reflect.DeepEqual(record.Unavailable, machine.Unavailable):
			return "has not learnt why " + machine.Name + " is or is not in service"
		case isLost(machine) && isBeingRemoved(machine.Unavailable):
			return "has not released " + machine.Name + ", which is to be removed"
		case isDown(machine) && !isIdle(e, machine):
			// A dead machine keeps its tasks until they are replaced, and so cannot be drained.
		case record.Recall != nil || isDeparting(machine):
			return "has not given " + machine.Name + " back"
		case isIdle(e, machine):
			if spares--; spares < 0 {
				return "keeps " + machine.Name + ", which is idle"
			}
		}
	}
	return w.quotaComplaint(e)
}
