package root

import (
	"iter"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/structs"
)

var removalTable = fsm.TableOf("removals",
	func(s *State) iter.Seq[*broker.Removal] { return s.Machines.Removals() },
	func(s *State, row *broker.Removal) error {
		s.Machines.LoadRemoval(row)
		return nil
	})

// RemoveMachines deletes the records of machines that are down or drained. One that has an owner is only
// marked, and goes when its shard releases it. Should it return first, it is drained with no deadline.
type RemoveMachines struct {
	Selector structs.MachineSelector `codec:"selector"`
}

// Kind implements fsm.Command.
func (*RemoveMachines) Kind() string { return "machine.remove" }

// Apply implements fsm.Command.
func (c *RemoveMachines) Apply(step *fsm.Step, s *State) (any, error) {
	return s.changeMachines(step, c.Selector, func(news *machineChange, machine *broker.Machine) error {
		switch {
		case machine.Unavailable.Removal():
		case machine.Anchored:
			return structs.Errorf(structs.CodeConflict,
				"machine %s holds volumes, so nothing was removed: see `twine volume list -machine %[1]s`, and delete them first", machine.Name)
		case machine.Down() && machine.Owner != "":
			news.raise(machine, structs.Unavailability{Source: structs.SourceRemoval, Reason: "it is being removed", Since: step.Now, Drain: true})
		case machine.Down() || machine.Drained():
			news.remove(machine)
		case machine.Unavailable.Drain():
			return structs.Errorf(structs.CodeConflict,
				"machine %s is still draining, so nothing was removed: `twine machine drain %[1]s` waits for that", machine.Name)
		default:
			return structs.Errorf(structs.CodeConflict,
				"machine %s is neither down nor drained, so nothing was removed: first run `twine machine drain %[1]s`", machine.Name)
		}
		return nil
	})
}

func (n *machineChange) remove(machine *broker.Machine) {
	n.state.Machines.Remove(n.step, machine)
	n.event("machine.removed", machine, "", "was removed")
}
