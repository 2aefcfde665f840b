package root

import (
	"maps"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/structs"
)

// Allowance is what the tasks of one machine are to reserve in all, above its idle draw.
type Allowance struct {
	_struct bool `codec:",toarray"` //nolint:unused // The codec reads the tag.

	Machine string
	Watts   structs.Watts
	// Serial is that of the allowance which the shard has seen. A claim has none.
	Serial uint64
}

// allow raises an allowance if its domains have room. It always makes a new serial, which voids a yield that is on its way.
func (c *claiming) allow(wanted Allowance) bool {
	machine := c.state.Machines.Get(wanted.Machine)
	if machine == nil || machine.Owner != c.name || machine.Power == nil || machine.Power.Provisional ||
		c.state.PowerBooks().Short(machine.ID, wanted.Watts) != nil {
		return false
	}
	c.state.Machines.Allow(c.step, machine, max(wanted.Watts, machine.Power.Allowance))
	return true
}

// settleAllowance takes the shard's word on what a machine reserves. That may pass a limit, since those tasks are running.
func (s *State) settleAllowance(step *fsm.Step, owner string, told Allowance) {
	machine := s.Machines.Get(told.Machine)
	if machine != nil && machine.Owner == owner && machine.Power != nil && machine.Power.Serial == told.Serial {
		s.Machines.Allow(step, machine, told.Watts)
	}
}

// PowerBooks is the one check of whether a machine may be allowed more. Planners enter in it what they decide.
type PowerBooks struct {
	machines *broker.Machines
	// allowed is by machine, and added by domain.
	allowed, added map[string]structs.Watts
}

// PowerBooks returns books with no entry.
func (s *State) PowerBooks() *PowerBooks { return &PowerBooks{machines: &s.Machines} }

// Copy returns books that go their own way.
func (b *PowerBooks) Copy() *PowerBooks {
	return &PowerBooks{machines: b.machines, allowed: maps.Clone(b.allowed), added: maps.Clone(b.added)}
}

// growth returns by how much an allowance would have to rise, and the domains that would bear that.
func (b *PowerBooks) growth(id string, reserved structs.Watts) (structs.Watts, []*structs.PowerDomain) {
	machine := b.machines.Get(id)
	if machine == nil || machine.Power == nil {
		return 0, nil
	}
	if more := reserved - max(machine.Power.Allowance, b.allowed[id]); more > 0 {
		return more, b.machines.Grid.Over(machine.Facts)
	}
	return 0, nil
}

// Short returns the narrowest domain that has no room for a machine's tasks to reserve so much, or nil.
func (b *PowerBooks) Short(id string, reserved structs.Watts) *structs.PowerDomain {
	more, domains := b.growth(id, reserved)
	for _, domain := range domains {
		if b.Reserved(domain.Path)+more > domain.Budget() {
			return domain
		}
	}
	return nil
}

// Reserved returns a limited domain's idle draw, and all that it allows.
func (b *PowerBooks) Reserved(path string) structs.Watts {
	sum := b.machines.Grid.Sum(path)
	return sum.Idle + sum.Allowed + b.added[path]
}

// Enter notes that a machine's tasks are to reserve so much.
func (b *PowerBooks) Enter(id string, reserved structs.Watts) {
	more, domains := b.growth(id, reserved)
	if more == 0 {
		return
	}
	if b.allowed == nil {
		b.allowed, b.added = map[string]structs.Watts{}, map[string]structs.Watts{}
	}

	b.allowed[id] = reserved
	for _, domain := range domains {
		b.added[domain.Path] += more
	}
}
