package scheduler

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/server/pace"
)

const (
	// maxNeeds and maxNeedBytes bound what root is told of the tasks that wait. Past either it is told
	// less, which at worst has an idle machine given back early.
	maxNeeds     = 8
	maxNeedBytes = 2 << 10
	// maxReturns bounds the machines that one pass gives back.
	maxReturns = 2000
)

// idleMachines are those of a family that no task holds.
type idleMachines struct {
	ids map[string]bool
	// fresh have changed since the last look, and all says that every one needs another.
	fresh []string
	all   bool
	// due is when the first of them has been idle for long enough.
	due time.Time
	// nextSearch is the earliest that the pool is searched for spares again.
	nextSearch time.Time
}

// note takes in a machine as it is now, or nil if it is gone, and reports whether it is idle.
func (m *idleMachines) note(id string, machine *shard.Machine) bool {
	if machine == nil || !machine.Idle() {
		delete(m.ids, id)
		return false
	}
	m.ids[id], m.fresh = true, append(m.fresh, id)
	return true
}

func (m *idleMachines) take() []string {
	ids := m.fresh
	if m.all {
		ids, m.due = slices.Collect(maps.Keys(m.ids)), time.Time{}
	}
	m.fresh, m.all = nil, false

	slices.Sort(ids)
	return slices.Compact(ids)
}

// tidy ends a pass in which every job has had its turn: what none of them has taken, none needs.
func (p *pass) tidy() (claim root.Claim) {
	if p.view.Root == nil {
		p.idle.take()
		return p.allocator.Claim()
	}

	kept, thorough := p.kept(), p.idle.all
	surplus := p.surplusSpares(kept)
	p.returnIdle(kept, surplus)
	p.yieldPower(kept)

	record := p.view.Root.Entitlement(p.name)
	if !p.view.Reachable || record == nil {
		return p.allocator.Claim()
	}

	p.takeSpares(-surplus)
	claim = p.allocator.Claim()
	for machine := range p.view.Root.Machines.Recalled() {
		wanted := machine.Recall.For != p.name || kept[machine.ID] || p.awaitsInSwap(machine)
		if !wanted && !slices.Contains(claim.Withdraw, root.TicketOf(machine)) {
			claim.Withdraw = append(claim.Withdraw, root.TicketOf(machine))
		}
	}

	if p.waitsChanged || thorough {
		if needs := p.needs(); len(needs)+len(record.Needs) > 0 && !bytes.Equal(fsm.Marshal(needs), fsm.Marshal(record.Needs)) {
			claim.Needs, claim.SetNeeds = needs, true
		}
	}
	return claim
}

// awaitsInSwap is false once the machine that was to go the other way stays, since this one could then not be granted.
func (p *pass) awaitsInSwap(machine *broker.Machine) bool {
	return machine.InSwap() && p.view.Root.Headroom(p.name).AdmitsInstead(machine, machine)
}

func (p *pass) returnIdle(kept map[string]bool, surplus int) {
	ids := p.idle.take()
	if len(ids) == 0 {
		return
	}

	given := shard.Return{Entitlement: p.name}
	waiters := p.waiters()
	boxedIn := slices.ContainsFunc(slices.Collect(maps.Values(p.waiting)), func(waits *vigil) bool { return waits.boxedIn })

	for i, id := range ids {
		if len(given.Machines) == maxReturns {
			p.idle.fresh = ids[i:]
			p.scheduler.schedule(p.family)
			break
		}

		machine := p.owner.Machine(id)
		spare := p.owner.Spec.SpareMachines > 0 && p.isSpare(machine, kept)
		if machine != nil && machine.Idle() && p.shouldReturn(machine, kept, waiters, boxedIn, spare && surplus <= 0) {
			if given.Machines = append(given.Machines, id); spare {
				surplus--
			}
		}
	}

	if len(given.Machines) > 0 {
		p.step.Plan.Returns = append(p.step.Plan.Returns, given)
		p.bytes -= len(given.Machines) * stepBytes
	}
}

// shouldReturn decides on an idle machine. For a job that is boxed in, it only takes up quota that a better one could have.
// One that is needed as a spare counts as in use.
func (p *pass) shouldReturn(machine *shard.Machine, kept map[string]bool, waiters allocator.Waiters, boxedIn, needed bool) bool {
	switch {
	case machine.Held:
		return false
	case machine.Departing():
		return machine.Releasable()
	case machine.Draining():
		return true
	case !p.view.Reachable || kept[machine.ID] || p.allocator.Houses(machine.ID):
		return false // With root away, a machine that was given back could not be had again.
	case p.keepsForChoice(machine, boxedIn):
		return false
	}

	due := machine.IdleSince.Add(p.owner.Spec.IdleTimeout.Std())
	if p.owner.Closed() || machine.Shape.Profile != p.owner.Spec.Profile || boxedIn {
		return true
	}
	if needed || !p.now.Before(due) {
		return !needed
	}
	if record := p.view.Root.Machines.Get(machine.ID); record != nil && !machine.Room.Down && waiters.Want(record) {
		return true
	}

	p.idle.due = pace.Earlier(p.idle.due, due)
	return false
}

// needs returns the kinds of task for which the family waits, if anyone else has a machine to give back.
func (p *pass) needs() []root.Need {
	if !p.view.Root.Machines.HeldByOthers(p.name) {
		return nil
	}

	var needs []root.Need
	listed, loan := map[string]bool{}, false
	for _, id := range sortedJobs(p.waiting) {
		if p.waiting[id].need == nil {
			continue
		}

		need := *p.waiting[id].need
		key := string(fsm.Marshal(need))
		if len(key) > maxNeedBytes {
			need.Require, need.Resources.GPUModels = nil, nil
		}
		if loan = loan || need.Loan; !listed[key] && len(needs) <= maxNeeds {
			listed[key], needs = true, append(needs, need)
		}
	}

	if len(needs) > maxNeeds {
		return []root.Need{{Loan: loan}}
	}
	return needs
}
