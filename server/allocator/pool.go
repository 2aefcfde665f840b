package allocator

import (
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/structs"
)

// firstRefusal is how long a machine that becomes free is kept from borrowers, if an owner waits for one like it.
const firstRefusal = 2 * time.Second

// pool is what a planner keeps of root's state.
type pool struct {
	// mirrors has, for each profile and for none, the available machines that can take it, as they would then be.
	mirrors  map[string]*window
	programs fleet.Programs
	// taken has the profile for which the present step has taken each machine.
	taken map[string]string

	// waiting are the entitlements that have needs.
	waiting map[string]bool
	// promised are the free machines that no borrower takes before the time.
	promised map[string]time.Time
	// arriving are the machines that root has granted to the shard, and that it may not have adopted yet.
	arriving map[string]bool
}

// RootTopics are those of the changes that NoticeRoot must be given.
var RootTopics = []fsm.Topic{
	broker.TopicMachine, broker.TopicGrant, root.TopicNeeds, root.TopicEntitlement, root.TopicProfile, root.TopicPower,
}

// IsOfMachine reports whether one of those changes is to a machine's record.
func IsOfMachine(change fsm.Change) bool {
	return change.Topic == broker.TopicMachine || change.Topic == broker.TopicGrant
}

// NoticeRoot takes in root's changes.
func (x *Indexes) NoticeRoot(state *root.State, held *shard.State, changes fsm.Changes, now time.Time) {
	p := &x.pool
	if changes.Everything || p.waiting == nil {
		*p = pool{mirrors: map[string]*window{}, waiting: map[string]bool{}, promised: map[string]time.Time{}, arriving: map[string]bool{}}
		for record := range state.Entitlements() {
			p.noteNeeds(state, record.Name)
		}
		for machine := range state.Machines.All() {
			p.noteArrival(held, machine)
		}
	}

	for _, change := range changes.List {
		if change.Topic == root.TopicProfile {
			delete(p.mirrors, change.Name)
		} else if !IsOfMachine(change) {
			p.noteNeeds(state, change.Name)
		}
	}

	// Most changes concern other shards, and are passed over without a look at the machine.
	owners := x.Waiting(state, "", false)
	for _, change := range changes.List {
		if change.Topic == broker.TopicGrant && held.Has(change.Entitlement) {
			p.noteArrival(held, state.Machines.Get(change.Name))
		}
		if change.Topic != broker.TopicMachine {
			continue
		}

		if p.doubt(change.Name); owners.Any() {
			if machine := state.Machines.Get(change.Name); machine != nil && machine.Available() && owners.Want(machine) {
				p.promised[machine.ID] = now.Add(firstRefusal)
			}
		}
	}
	maps.DeleteFunc(p.arriving, func(id string, _ bool) bool { return !isArriving(held, state.Machines.Get(id)) })
}

func (p *pool) noteNeeds(state *root.State, name string) {
	if record := state.Entitlement(name); record != nil && len(record.Needs) > 0 {
		p.waiting[name] = true
	} else {
		delete(p.waiting, name)
	}
}

func (p *pool) noteArrival(held *shard.State, machine *broker.Machine) {
	if isArriving(held, machine) {
		p.arriving[machine.ID] = true
	}
}

// Expect says that a plan counts on machines for an owner. The states may be newer than the changes
// that have been noticed, and such a machine must not slip out of sight on its way from root to the shard.
func (x *Indexes) Expect(state *root.State, held *shard.State, owner string, machines []string) {
	for _, id := range machines {
		x.mirrorOf(owner).doubt(id)
		if state != nil && state.Machines.Get(id) != nil {
			x.pool.noteArrival(held, state.Machines.Get(id))
		}
	}
}

func isArriving(held *shard.State, machine *broker.Machine) bool {
	if machine == nil || machine.Unavailable.Any() {
		return false
	}

	owner := held.Entitlement(machine.Owner)
	if owner == nil || machine.Down() || machine.Recall != nil || owner.Machine(machine.ID) != nil {
		return false
	}
	released := owner.Released(machine.ID)
	return released == nil || released.Epoch < machine.Epoch
}

// Expire lets borrowers have the machines that no owner has taken in time. It reports whether there were any, and when it is next due.
func (x *Indexes) Expire(now time.Time) (some bool, next time.Time) {
	for id, until := range x.pool.promised {
		if !until.After(now) {
			delete(x.pool.promised, id)
			some = true
		} else {
			next = pace.Earlier(next, until)
		}
	}
	return some, next
}

// Reconsider puts the machines that plans have taken from the pool back in, unless root has granted them. It comes before each plan.
func (x *Indexes) Reconsider(state *root.State) {
	clear(x.pool.taken)
	for name, m := range x.pool.mirrors {
		m.resolve(func(id string) (fleet.Machine, bool) { return offered(state.Machines.Get(id), state.Profile(name)) })
	}
}

func (p *pool) doubt(machine string) {
	for _, m := range p.mirrors {
		if m.covers(machine) {
			m.doubt(machine)
		}
	}
}

// free returns the machines that an entitlement with the profile, which may be nil, could take.
func (p *pool) free(owner string, profile *root.Profile) *window {
	if p.mirrors == nil {
		p.mirrors = map[string]*window{}
	}
	if p.taken == nil {
		p.taken = map[string]string{}
	}

	name := profile.Shape().Profile
	if p.mirrors[name] == nil {
		p.mirrors[name] = newWindow(owner)
	}
	return p.mirrors[name]
}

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
