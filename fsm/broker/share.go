package broker

import (
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fit"
)

// SetShare records what fleet jobs take of the machine with the id. It amends the machine's grant.
func (m *Machines) SetShare(step *fsm.Step, id string, share *fit.Share) {
	machine := m.Get(id)
	if machine == nil || machine.Share.Equal(share) {
		return
	}

	amended := *machine
	amended.Share = share
	amended.Amendments++
	m.put(step, &amended)
}
