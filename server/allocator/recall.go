package allocator

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
)

// Await keeps room for tasks on the machines that are on their way to the owner. It returns the tasks that those have no room for.
func (a *Allocator) Await(job *shard.Job, version *shard.Version, indexes []int) (left []int) {
	if a.headroom == nil {
		return indexes
	}

	incoming := a.incoming()
	for _, id := range slices.Sorted(maps.Keys(a.pool.arriving)) {
		if machine := a.Root.Machines.Get(id); machine != nil && machine.Owner == a.Owner.Name {
			incoming = append(incoming, machine)
		}
	}
	return a.reserve(job, version, indexes, incoming, nil)
}

// incoming returns the machines that are being recalled for the owner, and are still wanted.
func (a *Allocator) incoming() (machines []*broker.Machine) {
	for machine := range a.Root.Machines.Recalled() {
		if machine.Recall.For == a.Owner.Name && !machine.Down() && !slices.Contains(a.claim.Withdraw, root.TicketOf(machine)) {
			machines = append(machines, machine)
		}
	}
	return machines
}

// forgo places tasks on free machines instead of waiting for recalled ones, which use up the promise meanwhile.
func (a *Allocator) forgo(job *shard.Job, version *shard.Version, indexes []int) (placings []shard.Placing, left []int) {
	if a.headroom == nil || !a.Reachable || a.Root.Machines.FreeCount() == 0 || job.Opportunistic() {
		return nil, indexes
	}

	for _, machine := range a.incoming() {
		if len(indexes) == 0 || machine.InSwap() || a.index().Room(machine.ID) != nil {
			continue
		}

		owned := len(a.claim.Own)
		if !a.Attempt(job, func() bool {
			a.headroom.Count(machine.Facts, -1)
			a.claim.Withdraw = append(a.claim.Withdraw, root.TicketOf(machine))

			// A smaller machine is no gain, unless it is enough.
			placed, rest := a.place(job, version, indexes)
			if len(a.claim.Own) == owned {
				return false
			}
			taken := a.Root.Machines.Get(a.claim.Own[owned].Machine)
			if taken == nil || (len(rest) > 0 && machine.Facts.Capacity.Exceeds(taken.Facts.Capacity) != "") {
				return false
			}
			placings, indexes = append(placings, placed...), rest
			return true
		}) {
			break
		}
	}
	return placings, indexes
}

// others is what the recalls of one plan share, so that the fleet is gone through once however many jobs wait.
type others struct {
	// loans has the lightest first.
	loans         []*broker.Machine
	spares, owned []*kind
	// fruitless are the kinds of task that no machine suits.
	fruitless map[string]bool
}

func (a *Allocator) survey() *others {
	if a.others == nil {
		a.others = &others{fruitless: map[string]bool{}}
		a.others.spares, a.others.owned = a.kinds()
		a.chain(a.others.spares, a.others.owned)

		for _, k := range a.others.spares {
			for _, machine := range k.machines {
				if machine.Loan {
					a.others.loans = append(a.others.loans, machine)
				}
			}
		}
		a.others.loans = a.lightestFirst(a.others.loans)
	}
	return a.others
}

// MayRecall reports whether the owner is short of its promise, and others have machines.
func (a *Allocator) MayRecall() bool {
	return a.headroom != nil && a.headroom.OpenIn("") && a.Root.Machines.HeldByOthers(a.Owner.Name)
}

// Recall asks for others' machines, as few and as lightly loaded as will do, and keeps
// room on them for the tasks. It returns the tasks that it found none for.
func (a *Allocator) Recall(job *shard.Job, version *shard.Version, indexes []int) (left []int) {
	limits, found := a.limitsFor(job, version, false), a.survey()
	spec := limits.spec
	like := fmt.Sprint(limits.of.Name, spec.Resources, spec.Ports, spec.User, spec.Image != "", spec.VolumeSpace(), version.Spec.Require)
	if found.fruitless[like] {
		return indexes
	}

	found.fruitless[like] = true
	suits := func(machine *broker.Machine) bool {
		if machine.Owner == "" || machine.Owner == a.Owner.Name || !a.headroom.Admits(machine.Facts) || !limits.allowsAs(machine.Facts, false) {
			return false
		}
		vacant := Vacant(machine, a.headroom.Profile)
		if a.headroom.Profile.Refuses(machine) != "" || vacant.Room.Check(limits.spec, nil, nil) != fit.Fits || !limits.suits(vacant) ||
			a.mirror.programs.Unmet(version.Spec.Require, vacant) >= 0 {
			return false
		}
		found.fruitless[like] = false
		return true
	}

	var loans []*broker.Machine
	for _, machine := range found.loans {
		if a.obtainable(machine) && suits(machine) {
			loans = append(loans, machine)
		}
	}

	if left = a.reserve(job, version, indexes, loans, &a.claim.Recall); len(left) == 0 {
		return nil
	}
	return a.reserve(job, version, left, a.swappable(suits), &a.claim.Swap)
}

// obtainable reports whether a machine is up and in service, and nobody has spoken for it.
func (a *Allocator) obtainable(machine *broker.Machine) bool {
	return !machine.Down() && !machine.Restarting && !machine.Unavailable.Any() && !machine.Anchored &&
		machine.Recall == nil && a.index().Room(machine.ID) == nil
}

// lightestFirst sorts machines by their weight, as far as this shard knows that. One whose agent is away could not be drained.
func (a *Allocator) lightestFirst(machines []*broker.Machine) []*broker.Machine {
	load := make(map[string]Weight, len(machines))
	machines = slices.DeleteFunc(machines, func(machine *broker.Machine) bool {
		load[machine.ID] = Weight{tasks: 1}
		if holder := a.Owner.Relative(machine.Owner); holder != nil && holder.Machine(machine.ID) != nil {
			held := holder.Machine(machine.ID)
			load[machine.ID] = WeightOf(holder, held)
			return held.Down() || held.Restarting
		}
		return false
	})

	slices.SortStableFunc(machines, func(x, y *broker.Machine) int { return load[x.ID].Compare(load[y.ID]) })
	return machines
}

// reserve keeps room for tasks on machines that are coming, and takes more of those from the offered ones, the first
// ones first. Each that it takes is added to the claim's list, unless that is nil: then they count for the owner already.
func (a *Allocator) reserve(job *shard.Job, version *shard.Version, indexes []int, offered []*broker.Machine, list *[]root.Ticket) []int {
	if len(offered) == 0 && len(a.coming) == 0 {
		return indexes
	}

	limits := a.limitsFor(job, version, false)
	limits.patient = true
	others := otherLimits{limits: limits, list: list}
	pool := &fleet.Pool{Index: fleet.New(), Limits: others, Take: others.take, Frugal: true}

	for batch := 1; len(indexes) > 0; batch *= 2 {
		next := offered[:min(batch, len(offered))]
		for _, machine := range next {
			if a.index().Room(machine.ID) == nil {
				pool.Index.Set(Vacant(machine, a.headroom.Profile))
			}
		}

		request := a.request(job, version, indexes)
		request.Limits, request.Pool = limits, pool
		choices := a.index().Place(request)
		for _, choice := range choices {
			a.occupy(job, choice.Machine)
		}

		indexes = unchosen(indexes, choices)
		if offered = offered[len(next):]; len(offered) == 0 {
			break
		}
	}
	return indexes
}

// otherLimits are a request's limits, as they bear on machines that others hold.
type otherLimits struct {
	*limits

	list *[]root.Ticket
}

func (l otherLimits) Allows(machine fleet.Machine) bool {
	return (l.list == nil || l.headroom.Admits(machine.Facts)) && l.allowsAs(machine.Facts, false) && l.suits(machine)
}

func (l otherLimits) take(machine fleet.Machine) fleet.Machine {
	if l.list != nil {
		*l.list = append(*l.list, root.TicketOf(l.Root.Machines.Get(machine.ID)))
		l.headroom.Count(machine.Facts, +1)
	}
	l.coming[machine.ID] = true
	return l.furnish(machine)
}
