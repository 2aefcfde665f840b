package broker

import (
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fit"
)

// Readopt amends the grant of a machine that may run more than a restored snapshot says. Like a new
// limit that finds tasks running, it assumes their peak until their shard has told.
func (m *Machines) Readopt(step *fsm.Step, machine *Machine) {
	changed := *machine
	if changed.Amendments++; changed.Power != nil && changed.Owner != "" {
		changed.allow(fit.Power{Model: changed.Power.Model, Allowance: changed.Power.Model.Span(), Provisional: true})
	}
	m.put(step, &changed)
}
