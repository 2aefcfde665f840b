package shard

import (
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// Yield is a machine's allowance as the shard has lowered it. Root lowers its own only after that, so it never counts on too little.
type Yield struct {
	// Serial is that of the allowance. Any later one takes the yield's place.
	Serial uint64        `codec:"serial"`
	Watts  structs.Watts `codec:"watts"`
}

// Allowance returns what the tasks of a machine that has a Power may reserve.
func (m *Machine) Allowance() structs.Watts {
	switch {
	case m.Power.Provisional:
		return 0
	case m.Yield.Serial == m.Power.Serial:
		return m.Yield.Watts
	}
	return m.Power.Allowance
}

// Watts returns what the tasks of a machine that has a Power reserve.
func (m *Machine) Watts() structs.Watts { return m.Room.Watts(&m.Power.Model, m.Facts, nil) }

// Powers reports whether one more task, beside those of a room, is within the allowance.
func (m *Machine) Powers(room *fit.Room, spec *structs.TaskSpec) bool {
	return m.Power == nil || spec.Opportunistic || room.Watts(&m.Power.Model, m.Facts, spec) <= m.Allowance()
}

// SparesPower reports whether the machine is allowed more than its tasks reserve.
func (m *Machine) SparesPower() bool { return m.Power != nil && m.Allowance() > m.Watts() }

// Owed returns what root must be told to allow the machine instead, if anything.
func (m *Machine) Owed() (structs.Watts, bool) {
	if m.Power == nil {
		return 0, false
	}
	needed := max(m.Watts(), m.Allowance())
	return needed, m.Power.Provisional || needed != m.Power.Allowance
}

func (tx *txn) yield(id string) bool {
	if machine := tx.Machine(id); machine == nil || !machine.SparesPower() {
		return false
	}

	machine := tx.editMachine(id)
	machine.Yield = Yield{Serial: machine.Power.Serial, Watts: machine.Watts()}
	tx.ownerChanged(TopicHandoff, id)
	return true
}
