package shard

import (
	"cmp"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// Adopt copies root's decisions about one entitlement into the shard. A copy that is not newer is skipped.
type Adopt struct {
	// AsOf is root's sequence when it was read. A reading that is older than one which the shard
	// has seen is void: it could bring back a machine or an entitlement that has since been given up.
	AsOf        uint64 `codec:"as_of,omitempty"`
	Entitlement string `codec:"entitlement"`
	// Terms, if set, are the entitlement's own. A child comes after its parent.
	Terms  *Terms  `codec:"terms,omitempty"`
	Grants []Grant `codec:"grants,omitempty"`
	// Forget are released machines that root has taken back.
	Forget []string `codec:"forget,omitempty"`
	// Gone says that root has removed the entitlement.
	Gone bool `codec:"gone,omitempty"`
}

// Kind implements fsm.Command.
func (*Adopt) Kind() string { return "entitlement.adopt" }

// Apply implements fsm.Command.
func (c *Adopt) Apply(step *fsm.Step, s *State) (any, error) {
	if c.AsOf < s.RootSeen || (c.Terms != nil && s.IsFrozen(&c.Terms.Spec)) {
		return nil, nil
	}
	s.RootSeen = c.AsOf

	if terms := c.Terms; terms != nil && s.accounts.Get(c.Entitlement) == nil {
		if terms.Spec.Parent != "" && s.accounts.Get(terms.Spec.Parent) == nil {
			return nil, structs.Errorf(structs.CodeConflict, "the shard lacks the parent of entitlement %s", c.Entitlement)
		}
		s.accounts.Set(c.Entitlement, &Account{Terms: *terms})
	}
	tx := begin(step, s).of(c.Entitlement)
	if tx == nil {
		return nil, nil
	}

	if c.Terms != nil && c.Terms.Revision >= tx.Revision {
		tx.Terms = *c.Terms
		tx.withdrawOffers()
		tx.changed(TopicTerms, "")
		tx.ownerChanged(TopicMachineSet, "")
	}
	for _, id := range c.Forget {
		tx.released.Delete(id)
	}
	for _, grant := range c.Grants {
		tx.adopt(grant)
	}
	if c.Gone && tx.Closed() {
		s.accounts.Delete(c.Entitlement)
		tx.changed(TopicTerms, "")
	}
	return nil, nil
}

func (tx *txn) adopt(grant Grant) {
	held, released := tx.Machine(grant.ID), tx.Released(grant.ID)
	switch {
	case held != nil && !grant.NewerThan(held.Grant), released != nil && grant.Epoch <= released.Epoch:
		return
	case held == nil:
		tx.released.Delete(grant.ID)
		tx.machines.Set(grant.ID, &Machine{IdleSince: tx.step.Now})
	}

	machine := tx.editMachine(grant.ID)
	grant.Facts = fsm.Intern(grant.Facts)
	tx.recharge(machine, func() {
		if machine.Grant = grant; !grant.Outages.Excuse(tx.step.Now) {
			tx.unkeepTasks(machine)
		}
	})
	tx.retimeDrain(machine)
	tx.standingChanged(machine)
	tx.ownerChanged(TopicAssignments, grant.ID)
}

// NewerThan reports whether g is a later copy than other.
func (g Grant) NewerThan(other Grant) bool {
	return cmp.Or(cmp.Compare(g.Epoch, other.Epoch), cmp.Compare(g.Revision, other.Revision)) > 0
}
