package shard

import (
	"cmp"

	"github.com/twine/twine/fsm"
)

// Adopt copies root's decisions into the shard: an entitlement that it is to hold,
// and machines granted to that entitlement. A copy that is not newer is skipped.
type Adopt struct {
	Entitlement string  `codec:"entitlement"`
	Epoch       uint64  `codec:"epoch"`
	Grants      []Grant `codec:"grants,omitempty"`
}

// Kind implements fsm.Command.
func (*Adopt) Kind() string { return "entitlement.adopt" }

// Apply implements fsm.Command.
func (c *Adopt) Apply(step *fsm.Step, s *State) (any, error) {
	if s.Entitlement(c.Entitlement) == nil {
		s.entitlements.Set(c.Entitlement, &Entitlement{Name: c.Entitlement, Epoch: c.Epoch})
	}
	tx := begin(step, s).of(c.Entitlement)
	tx.changed(TopicFleet, "")

	for _, grant := range c.Grants {
		if held := tx.Machine(grant.ID); held == nil {
			tx.machines.Set(grant.ID, &Machine{})
		} else if !grant.NewerThan(held.Grant) {
			continue
		}

		machine := tx.editMachine(grant.ID)
		machine.Grant = grant
		machine.refreshRoom()
		tx.changed(TopicAssignments, grant.ID)
		for _, ref := range machine.Tasks {
			tx.changed(TopicJob, ref.Job) // Its status shows the machine's name and address.
		}
	}
	return nil, nil
}

// NewerThan reports whether g is a later copy than other.
func (g Grant) NewerThan(other Grant) bool {
	return cmp.Or(cmp.Compare(g.Epoch, other.Epoch), cmp.Compare(g.Revision, other.Revision)) > 0
}
