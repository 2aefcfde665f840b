package allocator

import (
	"slices"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

// A promise of machines "anywhere" may sit on the only ones that could keep a promise in one region, of
// one type or with GPUs. The second owner then swaps: it recalls the machine, because the first can have
// a spare one instead. That may be a chain, in which the first owner in turn swaps with a third.

// kind is machines of one owner, or spare ones, that are alike to every quota.
type kind struct {
	kindKey

	machines []*broker.Machine
	// spare is the kind at the end of the chain that can replace these, or nil. In a spare kind it is itself.
	spare *kind
	// left is how many of a spare kind's machines no swap counts on.
	left int
}

type kindKey struct {
	owner, region, datacenter, machineType string
	gpus                                   bool
}

func (k *kind) facts() *structs.Facts { return k.machines[0].Facts }

// swappable returns the machines that suit, and whose owners would lose nothing of their promises without them.
func (a *Allocator) swappable(suits func(*broker.Machine) bool) []*broker.Machine {
	spares, owned := a.survey().spares, a.survey().owned

	var found []*broker.Machine
	for _, k := range owned {
		// If the quota would take a spare machine, it is the job that is particular, and that is no reason to unseat an owner.
		like := func(spare *kind) bool {
			return a.headroom.Admits(spare.facts()) && a.standsIn(a.headroom, spare.facts(), k.facts()) &&
				slices.ContainsFunc(spare.machines, a.obtainable)
		}
		if k.spare == nil || slices.ContainsFunc(spares, like) {
			continue
		}

		suitable := a.lightestFirst(slices.DeleteFunc(slices.Clone(k.machines), func(machine *broker.Machine) bool {
			return !a.obtainable(machine) || !suits(machine)
		}))
		taken := max(0, min(len(suitable), k.spare.left))
		found, k.spare.left = append(found, suitable[:taken]...), k.spare.left-taken
	}
	return found
}

// kinds groups the machines that could be had: those that are free or on loan, and those that others own.
func (a *Allocator) kinds() (spares, owned []*kind) {
	swapping := 0
	for machine := range a.Root.Machines.Recalled() {
		if !machine.Loan {
			swapping++
		}
	}

	known := map[kindKey]*kind{}
	for machine := range a.Root.Machines.All() {
		if machine.Owner == a.Owner.Name && !machine.Loan || !a.obtainable(machine) {
			continue
		}

		facts := machine.Facts
		key := kindKey{machine.Owner, facts.Topology.Region, facts.Topology.Datacenter, facts.Type, len(facts.GPUs) > 0}
		if machine.Loan {
			key.owner = ""
		}

		k := known[key]
		if k == nil {
			k = &kind{kindKey: key, left: -swapping}
			if known[key] = k; key.owner == "" {
				k.spare, spares = k, append(spares, k)
			} else {
				owned = append(owned, k)
			}
		}
		k.machines, k.left = append(k.machines, machine), k.left+1
	}
	return spares, owned
}

// chain finds, for each owned kind, the spare kind that can replace it, by the shortest chain of swaps.
func (a *Allocator) chain(spares, owned []*kind) {
	headrooms := map[string]*root.Headroom{}
	for _, k := range owned {
		if headrooms[k.owner] == nil {
			headrooms[k.owner] = a.Root.Headroom(k.owner)
		}
	}

	for reached := slices.Clone(spares); len(reached) > 0; reached = reached[1:] {
		next := reached[0]
		for _, k := range owned {
			if k.spare == nil && k.owner != next.owner && next.spare.left > 0 && a.standsIn(headrooms[k.owner], next.facts(), k.facts()) {
				k.spare, reached = next.spare, append(reached, k)
			}
		}
	}
}

// standsIn reports whether, to an entitlement's promise, the one machine is as good as the other.
func (a *Allocator) standsIn(headroom *root.Headroom, one, other *structs.Facts) bool {
	at := headroom.QuotaFor(one)
	if at < 0 || at != headroom.QuotaFor(other) {
		return false
	}
	if settings := headroom.Profile.Shape().Settings; settings != nil && settings.Obstacle(one) != "" {
		return false
	}

	quota, gets, loses := &headroom.Promise[at], a.Root.Amount(one), a.Root.Amount(other)
	switch {
	case quota.RRU != nil:
		return gets.RRU == loses.RRU
	case quota.Machines != nil:
		return true
	}
	return (quota.CPU == nil || gets.CPU >= loses.CPU) && (quota.Memory == nil || gets.Memory >= loses.Memory) &&
		(quota.GPU == nil || gets.GPU >= loses.GPU)
}
