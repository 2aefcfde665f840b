package shard

import (
	"cmp"
	"fmt"
	"strings"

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
		tx.setChanged(TopicFleet, "")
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
	tx.fleetChanged(machine)
	tx.setChanged(TopicAssignments, grant.ID)
}

// NewerThan reports whether g is a later copy than other.
func (g Grant) NewerThan(other Grant) bool {
	return cmp.Or(cmp.Compare(g.Epoch, other.Epoch), cmp.Compare(g.Revision, other.Revision)) > 0
}

// CloseEntitlement begins to delete an entitlement. From then on it takes no job. Its
// machines are released, root removes it, and last of all the shard forgets it.
type CloseEntitlement struct {
	Entitlement string `codec:"entitlement"`
}

// Kind implements fsm.Command.
func (*CloseEntitlement) Kind() string { return "entitlement.close" }

// Apply implements fsm.Command.
func (c *CloseEntitlement) Apply(step *fsm.Step, s *State) (any, error) {
	return write(step, s, c.Entitlement, func(tx *txn) (any, error) {
		if err := tx.CheckClose(); err != nil {
			return nil, err
		}
		tx.ClosedRevision = tx.Revision
		tx.changed(TopicTerms, "")
		return nil, nil
	})
}

// CheckClose says why the entitlement cannot be deleted. Servers ask before the log, and the shard again.
func (a *Account) CheckClose() error {
	var jobs []string
	for job := range a.Jobs() {
		if jobs = append(jobs, job.Name); len(jobs) == maxNamed {
			break
		}
	}

	switch {
	case a.Name == structs.DefaultEntitlement:
		return structs.Errorf(structs.CodeConflict, "entitlement %s cannot be deleted", a.Name)
	case len(jobs) > 0:
		return structs.Errorf(structs.CodeConflict,
			"entitlement %s has jobs (%s): first remove them with `twine job delete` or `twine job move`", a.Name, some(jobs, a.JobCount()))
	case a.volumes.Len() > 0:
		return structs.Errorf(structs.CodeConflict,
			"entitlement %s has volumes: see `twine volume list`, and first remove them with `twine volume delete`", a.Name)
	case len(a.Children) > 0:
		return structs.Errorf(structs.CodeConflict,
			"entitlement %s has children (%s): delete them first", a.Name, some(a.Children, len(a.Children)))
	}
	return nil
}

// maxNamed bounds the names in a message.
const maxNamed = 5

func some(names []string, total int) string {
	list := strings.Join(names[:min(len(names), maxNamed)], ", ")
	if total > maxNamed {
		list += fmt.Sprintf(" and %d more", total-maxNamed)
	}
	return list
}
