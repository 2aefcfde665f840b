package allocator

import (
	"maps"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/server/pace"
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
