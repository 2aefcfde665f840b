package root

import (
	"slices"

	"github.com/twine/twine/fsm"
)

// RemoveEntitlement forgets an entitlement that its shard has closed. It is skipped
// if the entitlement has changed since that revision, or still has a machine. It answers with the Sequence.
type RemoveEntitlement struct {
	Name     string `codec:"name"`
	Revision uint64 `codec:"revision"`
}

// Kind implements fsm.Command.
func (*RemoveEntitlement) Kind() string { return "entitlement.remove" }

// Apply implements fsm.Command.
func (c *RemoveEntitlement) Apply(step *fsm.Step, s *State) (any, error) {
	record := s.Entitlement(c.Name)
	if record == nil || record.Revision != c.Revision || len(record.Children) > 0 || record.Migration != nil || s.Machines.Involve(c.Name) {
		return s.Sequence, nil
	}

	s.entitlements.Delete(c.Name)
	s.demand.Delete(c.Name)
	s.narrowScopes(step, c.Name)
	s.promisesChanged(step, c.Name)
	s.entitlementEvent(step, "entitlement.deleted", c.Name, "was deleted")

	if parent := s.Entitlement(record.Spec.Parent); parent != nil {
		changed := *parent
		changed.Children = slices.DeleteFunc(slices.Clone(parent.Children), func(name string) bool { return name == c.Name })
		s.putEntitlement(step, &changed)
	}
	return s.Sequence, nil
}
