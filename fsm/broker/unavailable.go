package broker

import (
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// Counts reports whether the machine counts against its owner's promise. One that is
// draining does not, or an owner at its quota could take none for the tasks that leave.
func (m *Machine) Counts() bool { return !m.Down() && !m.Unavailable.Drain() }

// Dependable reports whether promises can be kept with the machine. One that is cordoned serves only the owner that has it.
func (m *Machine) Dependable() bool { return m.Counts() && (m.Owner != "" || !m.Unavailable.Any()) }

// Drained reports whether the machine has been drained, and its owner has released it.
func (m *Machine) Drained() bool { return m.Owner == "" && m.Unavailable.Drain() }

// SetUnavailable replaces the reasons why a machine is out of service. It amends the machine's
// grant. A recall ends, since whoever waits for the machine could not use it.
func (m *Machines) SetUnavailable(step *fsm.Step, machine *Machine, unavailable structs.Unavailabilities) {
	amended := *machine
	if amended.Unavailable = unavailable; unavailable.Any() {
		amended.Recall = nil
	}
	amended.Amendments++
	amended.Closures++
	m.put(step, &amended)
}

// Select returns the machines that a valid selector picks, in the order of their names. It never returns none.
func (m *Machines) Select(selector structs.MachineSelector) (selected []*Machine, _ error) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(selector.Names))) {
		machine := m.Named(name)
		if machine == nil {
			return nil, NoMachine(name)
		}
		selected = append(selected, machine)
	}
	if len(selected) > 0 {
		return selected, nil
	}

	matches, err := selector.Matcher()
	if err != nil {
		return nil, err
	}
	for machine := range m.byName.Values() {
		if matches(machine.Facts) {
			selected = append(selected, machine)
		}
	}

	switch {
	case len(selected) == 0:
		return nil, structs.Errorf(structs.CodeNotFound, "no machine matches: a topology begins at the region, or names its levels, "+
			"as in rack=r1; `twine machine status NAME` shows one's labels and whole topology")
	case len(selected) > structs.MaxSelectedMachines:
		return nil, structs.Errorf(structs.CodeTooLarge,
			"%d machines match, over the limit of %d: select fewer at a time", len(selected), structs.MaxSelectedMachines)
	}
	return selected, nil
}

// NoMachine returns the error for a name that no machine has.
func NoMachine(name string) error {
	return structs.Errorf(structs.CodeNotFound, "machine %q does not exist: see `twine machine list`", name)
}
