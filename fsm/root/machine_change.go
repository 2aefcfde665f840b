package root

import (
	"fmt"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/structs"
)

// maxMachineEvents bounds the events about single machines that one command adds.
const maxMachineEvents = 50

// machineChange makes one command's changes to machines, and announces them.
type machineChange struct {
	step   *fsm.Step
	state  *State
	events int
	// taken counts the machines that each entitlement has taken for its work.
	taken map[string]int
}

func (n *machineChange) grant(machine *broker.Machine, entitlement string, loan bool) {
	if n.taken == nil {
		n.taken = map[string]int{}
	}
	n.taken[entitlement]++
	n.assign(machine, entitlement, loan)
}

func (n *machineChange) assign(machine *broker.Machine, entitlement string, loan bool) {
	n.state.Machines.Assign(n.step, machine, entitlement, loan)
	n.shapeForOwner(n.state.Machines.Get(machine.ID))

	what := "was granted to " + entitlement
	if loan {
		what += ", on loan"
	}
	n.event("machine.granted", machine, entitlement, what)
}

func (n *machineChange) event(kind string, machine *broker.Machine, entitlement, what string) {
	if n.events++; n.events <= maxMachineEvents {
		message := "machine " + machine.Name + " " + what
		n.state.Events.Add(n.step, structs.Event{Type: kind, Entitlement: entitlement, Machine: machine.Name, Message: message})
	}
}

func (n *machineChange) sumUp() {
	n.state.noteDemand(n.taken, n.step.Now)
	if more := n.events - maxMachineEvents; more > 0 {
		message := fmt.Sprintf("%d more changes to machines happened at the same moment: see `twine machine list`", more)
		n.state.Events.Add(n.step, structs.Event{Type: "machine.omitted", Message: message})
	}
}
