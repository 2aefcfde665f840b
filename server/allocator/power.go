package allocator

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// wattage is what a plan needs of the power domains. It is nil where none has a limit.
type wattage struct {
	books *root.PowerBooks
	// asked has, by machine, the allowances that the plan must claim.
	asked map[string]structs.Watts
}

func newWattage(pool *root.State) *wattage {
	if pool == nil || pool.Machines.Grid.Limits.Len() == 0 {
		return nil
	}
	return &wattage{books: pool.PowerBooks(), asked: map[string]structs.Watts{}}
}

func (w *wattage) copy() *wattage {
	if w == nil {
		return nil
	}
	return &wattage{books: w.books.Copy(), asked: maps.Clone(w.asked)}
}

func (w *wattage) claims() (wanted []root.Allowance) {
	if w != nil {
		for _, id := range slices.Sorted(maps.Keys(w.asked)) {
			wanted = append(wanted, root.Allowance{Machine: id, Watts: w.asked[id]})
		}
	}
	return wanted
}

// mustAsk returns the allowance that a machine would need with one more task beside those of a room, unless it has that.
// Settled is false while root and the shard have yet to agree on what its tasks reserve under a new limit.
func mustAsk(pool *root.State, held *shard.Machine, id string, room *fit.Room, spec *structs.TaskSpec) (watts structs.Watts, settled bool) {
	record := pool.Machines.Get(id)
	switch {
	case record == nil || record.Power == nil || spec.Opportunistic:
		return 0, true
	case record.Power.Provisional || (held != nil && (held.Power == nil || held.Power.Provisional)):
		return 0, false
	case held != nil && held.Powers(room, spec):
		return 0, true
	}
	return room.Watts(&record.Power.Model, record.Facts, spec), true
}

// powers reports whether a machine has, or could be allowed, the watts for one more task beside those of a room.
func (a *Allocator) powers(id string, room *fit.Room, spec *structs.TaskSpec) bool {
	if a.wattage == nil {
		return true
	}
	watts, settled := mustAsk(a.Root, a.Owner.Machine(id), id, room, spec)
	return settled && (watts == 0 || (a.Reachable && a.wattage.books.Short(id, watts) == nil))
}

// power takes those watts. On a machine that is yet to come they are only kept from the plan's other tasks.
func (a *Allocator) power(id string, room *fit.Room, spec *structs.TaskSpec) {
	if a.wattage == nil {
		return
	}
	if watts, _ := mustAsk(a.Root, a.Owner.Machine(id), id, room, spec); watts > 0 {
		if a.wattage.books.Enter(id, watts); !a.coming[id] {
			a.wattage.asked[id] = max(watts, a.wattage.asked[id])
		}
	}
}

// power returns the bar of a machine whose domain is full, or nil.
func (b *barrier) power(machine fleet.Machine) *fleet.Bar {
	if b.wattage == nil {
		return nil
	}
	watts, _ := mustAsk(b.pool, b.member.Machine(machine.ID), machine.ID, machine.Room, b.spec)
	domain := b.wattage.books.Short(machine.ID, watts)
	if domain == nil {
		return nil
	}

	idle, reserved := b.pool.Machines.Grid.Sum(domain.Path).Idle, b.wattage.books.Reserved(domain.Path)
	return &fleet.Bar{
		Test: "power",
		Reason: fmt.Sprintf("is|are in power domain %s, which has too little power left (%s of %s is reserved, %s of that by idle draw)",
			domain.Path, reserved.Rounded(), domain.Budget().Rounded(), idle.Rounded()),
		Remedy: "raise the limit or the overcommit of " + domain.Path + " with `twine power apply`",
	}
}
