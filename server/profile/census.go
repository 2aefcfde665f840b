// Package profile rolls changes of host profiles over entitlements' machines, and keeps free machines warm, on root's
// leader. It knows nothing of tasks: it marks a machine as draining, and the shard empties that through the gate.
package profile

import (
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

// Census sorts the fleet by how it stands with profiles. Its lists are in the order of the machines' ids.
type Census struct {
	// Owners has each entitlement that holds machines of its own, in the order of their names.
	Owners []*Standing
	// Free are the machines that could be granted now.
	Free []*broker.Machine

	// rebooting are down in the middle of a switch, and idle are marked as warm for somebody.
	rebooting, idle []*broker.Machine
	// stuck says that a machine has failed to return to its own settings.
	stuck bool
}

// Standing is one entitlement's machines.
type Standing struct {
	*root.Entitlement

	// Profile is nil if it has none.
	Profile *root.Profile
	// Each machine that it holds is in one of these, unless its switch has failed.
	Updated, Switching, Draining, Outdated []*broker.Machine
	Held                                   int

	// rolled were emptied for it, and are still switching. It may not hold them any longer.
	rolled []*broker.Machine
}

// Take makes a census. That looks at every machine.
func Take(state *root.State) *Census {
	census, byName := &Census{}, map[string]*Standing{}
	for record := range state.Entitlements() {
		if record.Spec.Parent == "" {
			byName[record.Name] = &Standing{Entitlement: record, Profile: state.Profile(record.Spec.Profile)}
			census.Owners = append(census.Owners, byName[record.Name])
		}
	}

	for machine := range state.Machines.All() {
		host := machine.Host()
		if owner := byName[machine.Owner]; owner != nil {
			owner.count(machine)
		} else if machine.Available() {
			census.Free = append(census.Free, machine)
		}

		if former := byName[host.RolledFor]; former != nil && !machine.Down() {
			former.rolled = append(former.rolled, machine)
		}
		if host.State == structs.HostRebooting && machine.Down() {
			census.rebooting = append(census.rebooting, machine)
		}
		if host.WarmFor != "" {
			census.idle = append(census.idle, machine)
		}
		census.stuck = census.stuck || (host.Unsound && host.Shape.Profile == "")
	}
	return census
}

func (s *Standing) count(machine *broker.Machine) {
	s.Held++

	// A halted profile hands out an older version, but progress is measured against the newest.
	newest := s.Profile.Shape()
	if s.Profile != nil {
		newest = s.Profile.Newest()
	}

	switch host := machine.Host(); {
	case host.State == structs.HostFailed:
	case machine.Rolling():
		s.Draining = append(s.Draining, machine)
	case !host.Shape.Like(newest):
		s.Outdated = append(s.Outdated, machine)
	case host.Underway():
		s.Switching = append(s.Switching, machine)
	default:
		s.Updated = append(s.Updated, machine)
	}
}

// Users returns the standings of the entitlements that name a profile.
func (c *Census) Users(profile string) (users []*Standing) {
	for _, owner := range c.Owners {
		if owner.Spec.Profile == profile {
			users = append(users, owner)
		}
	}
	return users
}
