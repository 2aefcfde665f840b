package shard

import (
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// Everyone holds all machines in the store of the fleet jobs. No user can give an entitlement this name.
const Everyone = "(fleet)"

// JoinFleet lets an entitlement have jobs in the store of the fleet jobs: as a child of Everyone, with no quota.
type JoinFleet struct {
	Entitlement string `codec:"entitlement"`
}

// Kind implements fsm.Command.
func (*JoinFleet) Kind() string { return "fleet.join" }

// Apply implements fsm.Command.
func (c *JoinFleet) Apply(step *fsm.Step, s *State) (any, error) {
	for _, spec := range []structs.Entitlement{{Name: Everyone}, {Name: c.Entitlement, Parent: Everyone}} {
		if s.accounts.Get(spec.Name) == nil {
			s.accounts.Set(spec.Name, &Account{Terms: Terms{Name: spec.Name, Revision: 1, Spec: spec.WithDefaults()}})
		}
	}

	tx := begin(step, s).of(Everyone)
	tx.Children = slices.Compact(slices.Sorted(slices.Values(append(slices.Clone(tx.Children), c.Entitlement))))
	tx.changed(TopicTerms, "")
	return nil, nil
}

// LeaveFleet forgets an entitlement that JoinFleet has added. It is skipped if that has a job.
type LeaveFleet struct {
	Entitlement string `codec:"entitlement"`
}

// Kind implements fsm.Command.
func (*LeaveFleet) Kind() string { return "fleet.leave" }

// Apply implements fsm.Command.
func (c *LeaveFleet) Apply(step *fsm.Step, s *State) (any, error) {
	if member := s.accounts.Get(c.Entitlement); member == nil || member.Spec.Parent != Everyone || member.JobCount() > 0 {
		return nil, nil
	}
	s.accounts.Delete(c.Entitlement)

	tx := begin(step, s).of(Everyone)
	tx.Children = slices.DeleteFunc(slices.Clone(tx.Children), func(name string) bool { return name == c.Entitlement })
	tx.changed(TopicTerms, "")
	return nil, nil
}

// DropFromFleet takes machines that root has removed out of the store of the fleet jobs, with their tasks.
type DropFromFleet struct {
	Machines []string `codec:"machines"`
}

// Kind implements fsm.Command.
func (*DropFromFleet) Kind() string { return "fleet.drop" }

// Apply implements fsm.Command.
func (c *DropFromFleet) Apply(step *fsm.Step, s *State) (any, error) {
	tx := begin(step, s).of(Everyone)
	for _, id := range c.Machines {
		if tx != nil && tx.Machine(id) != nil {
			tx.release(tx.Machine(id))
			tx.released.Delete(id)
		}
	}
	return nil, nil
}
