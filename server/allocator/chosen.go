package allocator

import (
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// Buyer works out what root must grant for placements that an application scheduler has chosen: free machines, and watts.
// It keeps no index, so it costs what the placements do.
type Buyer struct {
	allocator *Allocator
	// machines are the chosen ones, with the placements so far.
	machines map[string]fleet.Machine
	gone     map[structs.TaskID]bool
}

// NewBuyer returns a Buyer for a family that root knows.
func NewBuyer(pool *root.State, member *shard.Entitlement) *Buyer {
	scene := Scene{Owner: member.Relative(member.Owner.Name), Root: pool, Reachable: true}
	return &Buyer{allocator: new(Indexes).Begin(scene), machines: map[string]fleet.Machine{}, gone: map[structs.TaskID]bool{}}
}

// Claim returns what root must grant for the placements that Buy has not objected to.
func (b *Buyer) Claim() root.Claim { return b.allocator.Claim() }

// Buy adds what one placement needs to the claim. It objects to one that has no chance, so that nothing is taken in vain.
// The victims are tasks of the family that are placed.
func (b *Buyer) Buy(job *shard.Job, version *shard.Version, record *broker.Machine, victims []structs.TaskID) *shard.Objection {
	a, spec := b.allocator, &version.Spec.TaskSpec
	machine, taking, objection := b.find(record)
	if objection != nil {
		return objection
	}

	room := *machine.Room
	for _, ref := range victims {
		if victim := a.tenant(ref); !b.gone[ref] && victim.task.Placement.Machine == record.ID {
			room = victim.vacate(room)
		}
	}
	if objection := shard.ObjectToRoom(&room, spec); objection != nil {
		return objection
	}

	// Victims may give up their quota too, which the shard counts.
	member := a.member(job)
	refusal := a.ledger.Check(member, machine.Facts, machine.Loan, shard.AmountOf(spec))
	if eased := refusal.Quota != nil && len(victims) > 0; refusal.Short != "" && !eased &&
		(refusal.Short == shard.ShortDatacenter || !member.MayBorrow(job, machine.Loan)) {
		return refusal.Objection()
	}
	if !a.powers(record.ID, &room, spec) {
		return b.lackOfPower(record, &room, spec)
	}

	if taking {
		a.claimFree(root.TicketOf(record), record.Facts, machine.Loan)
	}
	if a.power(record.ID, &room, spec); refusal.Short == "" {
		a.ledger.Enter(member, machine.Facts, shard.AmountOf(spec))
	}
	for _, ref := range victims {
		b.gone[ref] = b.gone[ref] || a.tenant(ref).task.Placement.Machine == record.ID
	}
	machine.Room = new(room.Taking(spec, room.PickPorts(spec, 0), room.PickGPUs(spec)))
	b.machines[record.ID] = machine
	return nil
}

// find returns a machine as the family has it or would get it, and whether it has yet to be claimed.
func (b *Buyer) find(record *broker.Machine) (machine fleet.Machine, taking bool, _ *shard.Objection) {
	a := b.allocator
	if known, chosen := b.machines[record.ID]; chosen {
		return known, false, nil
	}
	if held := a.Owner.Machine(record.ID); held != nil {
		return describe(held), false, nil
	}

	machine, free := offered(record, a.headroom.Profile)
	switch {
	case record.Owner == a.Owner.Name:
		machine = Vacant(record, a.headroom.Profile)
		machine.Loan = record.Loan
		return machine, false, nil
	case !free:
		return machine, false, NoSuchMachine(a.Owner.Name)
	}
	machine.Loan = !a.headroom.Admits(record.Facts)
	return machine, true, nil
}

// NoSuchMachine is the same for one that does not exist and for another's, so that a token with a scope learns nothing.
func NoSuchMachine(owner string) *shard.Objection {
	return shard.Object(structs.ConflictMachine, "entitlement %s neither holds such a machine nor can take one", owner)
}

func (b *Buyer) lackOfPower(record *broker.Machine, room *fit.Room, spec *structs.TaskSpec) *shard.Objection {
	a := b.allocator
	watts, _ := mustAsk(a.Root, a.Owner.Machine(record.ID), record.ID, room, spec)
	if domain := a.wattage.books.Short(record.ID, watts); domain != nil {
		return shard.Object(structs.ConflictPower, "power domain %s has too little power left", domain.Path)
	}
	return shard.Object(structs.ConflictPower, "the machine's power limit is new, and what its tasks reserve is still being counted")
}
