package broker

import (
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// SetOutage gives a machine a window as that is now, or takes one that is over from it. While a window
// is closed the machine is drained, so that its owner may take another for the tasks that move.
func (m *Machines) SetOutage(step *fsm.Step, machine *Machine, outage structs.Outage) {
	amended := *machine
	amended.Outages = nil
	for _, other := range machine.Outages {
		if other.ID != outage.ID {
			amended.Outages = append(amended.Outages, other)
		}
	}
	if !outage.State.Over() {
		amended.Outages = append(amended.Outages, outage)
		slices.SortStableFunc(amended.Outages, func(a, b structs.Outage) int { return a.Start.Compare(b.Start) })
	}

	unavailable := machine.Unavailable.Without(structs.SourceMaintenance)
	if current := amended.Outages.Current(); current != nil && current.State.Closed() {
		closure, was := machine.Unavailable.From(structs.SourceMaintenance)
		if !was {
			closure = structs.Unavailability{Source: structs.SourceMaintenance, Since: step.Now, Drain: true}
		}
		closure.Deadline, closure.Reason = current.Start, "maintenance "+current.ID
		unavailable = append(unavailable, closure)
	}
	m.SetUnavailable(step, &amended, unavailable)
}
