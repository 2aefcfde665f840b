package broker

import (
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// faulty indexes the machines that fail a health check.
type faulty struct {
	// sidelined are out of service for that, and spared are not.
	sidelined, spared fsm.Map[string, *Machine]
}

func (f *faulty) fork() faulty { return faulty{sidelined: f.sidelined.Fork(), spared: f.spared.Fork()} }

func (f *faulty) note(machine *Machine) {
	list(&f.sidelined, machine, machine.Sidelined())
	list(&f.spared, machine, len(machine.Faults) > 0 && !machine.Sidelined())
}

// Sidelined reports whether the machine's health checks have taken it out of service.
func (m *Machine) Sidelined() bool {
	_, found := m.Unavailable.From(structs.SourceHealth)
	return found
}

// SetFaults stores which of a machine's checks fail, and returns the record as it is then.
func (m *Machines) SetFaults(step *fsm.Step, machine *Machine, faults []structs.Fault) *Machine {
	changed := *machine
	changed.Faults = faults
	m.put(step, &changed)
	return &changed
}

// SidelineLimit is how many machines health checks may take out of service: a fifth, but one of two to four.
// A check that fails everywhere is more likely wrong than the fleet.
func (m *Machines) SidelineLimit() int { return min(max(1, m.byID.Len()/5), max(0, m.byID.Len()-1)) }

// Misjudged returns a faulty machine that the limit has room for, or a sidelined one that is over it, or nil.
func (m *Machines) Misjudged() (machine *Machine) {
	if room := m.SidelineLimit() - m.faulty.sidelined.Len(); room > 0 {
		_, machine = m.faulty.spared.First()
	} else if room < 0 {
		_, machine = m.faulty.sidelined.First()
	}
	return machine
}
