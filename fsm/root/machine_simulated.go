package root

import (
	"fmt"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/structs"
)

// RegisterSimulated adds simulated machines, or replaces their key and description, all or none.
type RegisterSimulated struct {
	// KeyID is the fleet's.
	KeyID    string             `codec:"key_id"`
	Machines []SimulatedMachine `codec:"machines"`
}

// SimulatedMachine is one of a fleet's machines.
type SimulatedMachine struct {
	ID string `codec:"id"`
	// Revision is that of the record that the decision was based on, or 0 for a new machine.
	Revision    uint64             `codec:"revision"`
	Description broker.Description `codec:"description"`
}

// Kind implements fsm.Command.
func (*RegisterSimulated) Kind() string { return "machine.register_simulated" }

// Apply implements fsm.Command.
func (c *RegisterSimulated) Apply(step *fsm.Step, s *State) (any, error) {
	joined := 0
	for _, machine := range c.Machines {
		var err error
		switch old, removal := s.Machines.Get(machine.ID), s.Machines.Removed(machine.ID); {
		case removal != nil && removal.KeyID == c.KeyID:
			continue // Only another fleet brings it back.
		case old == nil:
			err = s.Machines.AddSimulated(step, machine.ID, c.KeyID, machine.Description)
			s.awaitShare(step, machine.ID)
			s.joinWindows(step, machine.ID)
		case old.KeyID == c.KeyID && old.Matches(machine.Description):
			continue
		case old.Revision != machine.Revision:
			err = changedMeanwhile(old.Name)
		default:
			err = s.Machines.Describe(step, old, c.KeyID, machine.Description)
		}

		if err != nil {
			return nil, err
		}
		joined++
	}

	if joined > 0 {
		(&machineChange{step: step, state: s}).keepSidelineLimit()
		s.Events.Add(step, structs.Event{Type: "machine.joined", Message: fmt.Sprintf("%d simulated machines joined", joined)})
	}
	return nil, nil
}
