package allocator

import (
	"maps"
	"slices"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// Waiters are entitlements that wait for machines.
type Waiters struct {
	headrooms []*root.Headroom
	borrowers bool
	programs  *fleet.Programs
}

// Waiting returns the entitlements that wait, other than the named one. Borrowers says whether a wish for a loan counts.
func (x *Indexes) Waiting(state *root.State, except string, borrowers bool) Waiters {
	waiters := Waiters{borrowers: borrowers, programs: &x.pool.programs}
	for _, name := range slices.Sorted(maps.Keys(x.pool.waiting)) {
		if name != except && state.Entitlement(name) != nil {
			waiters.headrooms = append(waiters.headrooms, state.Headroom(name))
		}
	}
	return waiters
}

// WaitingIn is Waiting for a caller that keeps no indexes.
func WaitingIn(state *root.State) Waiters {
	waiters := Waiters{borrowers: true, programs: &fleet.Programs{}}
	for record := range state.Entitlements() {
		if len(record.Needs) > 0 {
			waiters.headrooms = append(waiters.headrooms, state.Headroom(record.Name))
		}
	}
	return waiters
}

// Except leaves one out.
func (w Waiters) Except(name string) Waiters {
	w.headrooms = slices.DeleteFunc(slices.Clone(w.headrooms), func(headroom *root.Headroom) bool { return headroom.Name == name })
	return w
}

// Any reports whether anyone waits.
func (w Waiters) Any() bool { return len(w.headrooms) > 0 }

// Want reports whether any of them may take the machine, and has a task that would fit it once it is empty.
func (w Waiters) Want(record *broker.Machine) bool {
	topology := &record.Facts.Topology
	for _, headroom := range w.headrooms {
		if headroom.Profile.Refuses(record) != "" {
			continue
		}

		machine := Vacant(record, headroom.Profile)
		admitted, pinned := headroom.Admits(machine.Facts), headroom.Spec.Pins(topology.Region, topology.Datacenter)
		for _, need := range headroom.Needs {
			if (admitted || (need.Loan && w.borrowers && pinned)) && w.programs.Unmet(need.Require, machine) < 0 &&
				machine.Room.Check(&structs.TaskSpec{Resources: need.Resources}, nil, nil) == fit.Fits {
				return true
			}
		}
	}
	return false
}
