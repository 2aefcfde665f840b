package apitest

import (
	"context"
	"slices"

	"github.com/twine/twine/structs"
)

// CordonMachines implements httpapi.Drains.
func (b *Backend) CordonMachines(_ context.Context, key string, request structs.CordonMachinesRequest) (structs.MachineChange, error) {
	return b.changeMachines(key, request.MachineSelector, func(_ *State, machine *structs.MachineStatus) {
		machine.State = structs.MachineCordoned
		machine.Unavailable = structs.Unavailabilities{{Source: structs.SourceOperator, Reason: request.Reason}}
	})
}

// DrainMachines implements httpapi.Drains. A machine that has tasks gets no further unless the test takes it there.
func (b *Backend) DrainMachines(_ context.Context, key string, request structs.DrainMachinesRequest) (structs.MachineChange, error) {
	return b.changeMachines(key, request.MachineSelector, func(_ *State, machine *structs.MachineStatus) {
		machine.Unavailable = structs.Unavailabilities{{Source: structs.SourceOperator, Reason: request.Reason, Drain: true}}
		switch {
		case machine.State == structs.MachineDown:
		case len(machine.Tasks) == 0:
			machine.State, machine.Drained = structs.MachineCordoned, true
		default:
			machine.State = structs.MachineDraining
		}
	})
}

// UndrainMachines implements httpapi.Drains.
func (b *Backend) UndrainMachines(_ context.Context, key string, request structs.UndrainMachinesRequest) (structs.MachineChange, error) {
	return b.changeMachines(key, request.MachineSelector, func(_ *State, machine *structs.MachineStatus) {
		machine.State, machine.Unavailable, machine.Drained = structs.MachineReady, nil, false
	})
}

// RemoveMachines implements httpapi.Drains.
func (b *Backend) RemoveMachines(_ context.Context, key string, request structs.RemoveMachinesRequest) (structs.MachineChange, error) {
	return b.changeMachines(key, request.MachineSelector, func(s *State, machine *structs.MachineStatus) {
		name := machine.Name
		s.Machines = slices.DeleteFunc(s.Machines, func(other structs.MachineStatus) bool { return other.Name == name })
	})
}

func (b *Backend) changeMachines(
	key string, selector structs.MachineSelector, change func(*State, *structs.MachineStatus),
) (changed structs.MachineChange, _ error) {
	matches, err := selector.Matcher()
	if err != nil {
		return changed, err
	}

	err = b.write(key, func(s *State) error {
		for i := len(s.Machines) - 1; i >= 0; i-- {
			if machine := &s.Machines[i]; slices.Contains(selector.Names, machine.Name) || (len(selector.Names) == 0 && matches(&machine.Facts)) {
				changed.Machines = slices.Insert(changed.Machines, 0, machine.Name)
				change(s, machine)
			}
		}
		if len(changed.Machines) == 0 {
			return structs.Errorf(structs.CodeNotFound, "no machine matches")
		}
		return nil
	})
	return changed, err
}
