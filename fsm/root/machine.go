package root

import (
	"iter"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/structs"
)

var machineCommands = []Command{
	&RegisterMachine{}, &RegisterSimulated{}, &ClaimMachines{}, &SettleMachines{}, &JudgeMachines{}, &SetShares{}, &ReportFaults{},
	&SwapMachines{},
}

var machineTable = fsm.TableOf("machines",
	func(s *State) iter.Seq[*broker.Machine] { return s.Machines.All() },
	func(s *State, row *broker.Machine) error {
		s.Machines.Load(row)
		return nil
	})

// GroupOf returns the group that answers for a machine: its owner's shard, or root if it is free or nil.
func (s *State) GroupOf(machine *broker.Machine) string {
	if machine == nil {
		return Group
	}
	if owner := s.Entitlement(machine.Owner); owner != nil {
		return owner.Shard
	}
	return Group
}

// RegisterMachine adds a machine, or replaces its key and description.
type RegisterMachine struct {
	ID    string `codec:"id"`
	KeyID string `codec:"key_id"`
	// Revision is that of the record that the decision was based on, or 0 for a new machine.
	Revision    uint64             `codec:"revision"`
	Description broker.Description `codec:"description"`
}

// Kind implements fsm.Command.
func (*RegisterMachine) Kind() string { return "machine.register" }

// Apply implements fsm.Command.
func (c *RegisterMachine) Apply(step *fsm.Step, s *State) (any, error) {
	name, address := c.Description.Name, c.Description.Address

	switch old := s.Machines.Get(c.ID); {
	case old == nil && c.Revision == 0:
		s.machineEvent(step, "machine.joined", name, "joined from "+address)
		err := s.Machines.Add(step, c.ID, c.KeyID, c.Description)
		s.awaitShare(step, c.ID)
		s.joinWindows(step, c.ID)
		(&machineChange{step: step, state: s}).keepSidelineLimit()
		return nil, err

	case old != nil && old.KeyID == c.KeyID && old.Matches(c.Description):
		return nil, nil

	case old == nil || old.Revision != c.Revision:
		return nil, changedMeanwhile(name)

	case old.KeyID != c.KeyID:
		s.machineEvent(step, "machine.joined", name, "joined again from "+address+", with an empty data dir")
		return nil, s.Machines.Describe(step, old, c.KeyID, c.Description)

	default:
		s.machineEvent(step, "machine.updated", name, "at "+address+" reported new facts")
		return nil, s.Machines.Describe(step, old, c.KeyID, c.Description)
	}
}

func changedMeanwhile(name string) error {
	return structs.Errorf(structs.CodeConflict, "the record of machine %s changed meanwhile", name)
}

// JudgeMachines records which free machines are down.
type JudgeMachines struct {
	Verdicts []fsm.Verdict `codec:"verdicts"`
}

// Kind implements fsm.Command.
func (*JudgeMachines) Kind() string { return "machine.judge" }

// Apply implements fsm.Command.
func (c *JudgeMachines) Apply(step *fsm.Step, s *State) (any, error) {
	for _, verdict := range c.Verdicts {
		machine := s.Machines.Get(verdict.Machine)
		if machine == nil || machine.Owner != "" || (machine.Down() && verdict.Restarting) {
			continue
		}

		// A free machine has no tasks to replace, so a hold means nothing here.
		verdict.Held = false
		if s.Machines.Judge(step, machine, verdict.Down, verdict.Restarting); verdict.Down != machine.Down() {
			s.Events.Add(step, verdict.Event(machine.Name))
		}
	}
	return nil, nil
}

func (s *State) machineEvent(step *fsm.Step, kind, name, what string) {
	s.Events.Add(step, structs.Event{Type: kind, Machine: name, Message: "machine " + name + " " + what})
}
