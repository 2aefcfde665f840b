package root

import (
	"github.com/twine/twine/fsm/broker"
)

// Ticket names a machine as it was when a step was decided. The step is skipped once the machine has changed hands.
type Ticket struct {
	_struct bool `codec:",toarray"` //nolint:unused // The codec reads the tag.

	Machine string
	Epoch   uint64
}

// TicketOf returns the ticket of a machine as it is.
func TicketOf(machine *broker.Machine) Ticket {
	return Ticket{Machine: machine.ID, Epoch: machine.Epoch}
}

// Ticket is TicketOf by id. For a machine that has been removed it returns one that is skipped.
func (s *State) Ticket(id string) Ticket {
	if machine := s.Machines.Get(id); machine != nil {
		return TicketOf(machine)
	}
	return Ticket{Machine: id}
}

// eachMachine calls apply with the machine of each ticket that still holds, as it is by then.
func (s *State) eachMachine(tickets []Ticket, apply func(*broker.Machine)) {
	for _, ticket := range tickets {
		if machine := s.Machines.At(ticket.Machine, ticket.Epoch); machine != nil {
			apply(machine)
		}
	}
}
