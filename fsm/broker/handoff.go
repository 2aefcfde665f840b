package broker

import (
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// Recall asks a machine's owner to drain and release it.
type Recall struct {
	// For is the entitlement that gets it next.
	For string `codec:"for"`
	// Grace is how long its tasks' budgets are honoured.
	Grace structs.Duration `codec:"grace"`
	// Swap says that another machine goes the other way, so it stands whether or not a task waits for it.
	Swap bool `codec:"swap,omitempty"`
}

// Swappable reports whether the machine is in service, and is free or firmly its owner's with no volume on it.
func (m *Machine) Swappable() bool {
	if m.Owner == "" {
		return m.Available()
	}
	return !m.Down() && !m.Restarting && !m.Unavailable.Any() && !m.Anchored && !m.Loan && m.Recall == nil
}

// InSwap reports whether the machine is on its way in a swap. One that is down is not waited for.
func (m *Machine) InSwap() bool { return m.Recall != nil && m.Recall.Swap && !m.Down() }

// Swapping reports whether a swap has yet to take a machine from the entitlement, or to bring it one.
func (m *Machines) Swapping(entitlement string) bool {
	for machine := range m.Recalled() {
		if machine.InSwap() && (machine.Owner == entitlement || machine.Recall.For == entitlement) {
			return true
		}
	}
	return false
}

// At returns the machine with the id if it is still at the epoch, or nil.
func (m *Machines) At(id string, epoch uint64) *Machine {
	if machine := m.Get(id); machine != nil && machine.Epoch == epoch {
		return machine
	}
	return nil
}

// Down reports whether the machine has been declared down.
func (m *Machine) Down() bool { return !m.DownSince.IsZero() }

// Available reports whether the machine is free, is in service, and has an agent to start tasks.
func (m *Machine) Available() bool {
	return m.Owner == "" && !m.Down() && !m.Restarting && !m.Unavailable.Any()
}

// Assign gives a machine to an entitlement, or with none frees it, at a higher epoch.
func (m *Machines) Assign(step *fsm.Step, machine *Machine, entitlement string, loan bool) {
	assigned := *machine
	assigned.Owner, assigned.Loan, assigned.Recall, assigned.Anchored = entitlement, loan, nil, false
	if assigned.Epoch++; assigned.Power != nil {
		assigned.allow(fit.Power{Model: assigned.Power.Model})
	}
	if assigned.Unavailable.Any() {
		assigned.Closures++
	}
	m.put(step, &assigned)
}

// Amend changes the terms of a grant.
func (m *Machines) Amend(step *fsm.Step, machine *Machine, loan bool, recall *Recall) {
	amended := *machine
	amended.Loan, amended.Recall = loan, recall
	amended.Amendments++
	m.put(step, &amended)
}

// Anchor records whether a machine holds volumes. That ends any recall.
func (m *Machines) Anchor(step *fsm.Step, machine *Machine, anchored bool) {
	changed := *machine
	if changed.Anchored = anchored; anchored && machine.Recall != nil {
		m.Amend(step, &changed, changed.Loan, nil)
	} else {
		m.put(step, &changed)
	}
}

// Judge records whether a machine is down and whether its agent is stopped. It returns the record as it is then.
func (m *Machines) Judge(step *fsm.Step, machine *Machine, down, leaving bool) *Machine {
	if down == machine.Down() && leaving == machine.Restarting {
		return machine
	}

	judged := *machine
	judged.Restarting = leaving
	if !down {
		judged.DownSince = time.Time{}
	} else if !machine.Down() {
		judged.DownSince = step.Now
	}
	m.put(step, &judged)
	return &judged
}
