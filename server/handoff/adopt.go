package handoff

import (
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
)

// Topics are the changes of root that an Adopter must be told of.
var Topics = []fsm.Topic{broker.TopicMachine, root.TopicEntitlement}

// maxAdoptBytes is about the most that one Adopt takes in the log.
const maxAdoptBytes = 256 << 10

// Adopter keeps one shard's copy of its grants in line with root. It is a pure core.
type Adopter struct {
	shard string
	// suspect are the ids of the machines whose copy may be out of date.
	suspect []string
}

// NewAdopter returns the Adopter of the named shard.
func NewAdopter(shard string) *Adopter { return &Adopter{shard: shard} }

// Notice takes in root's changes.
func (a *Adopter) Notice(state *root.State, changes fsm.Changes) {
	if changes.Everything {
		a.suspect = nil
		for machine := range state.Machines.All() {
			a.suspect = append(a.suspect, machine.ID)
		}
	}

	for _, change := range changes.List {
		if change.Topic == broker.TopicMachine {
			a.suspect = append(a.suspect, change.Name)
		}
	}
	slices.Sort(a.suspect)
	a.suspect = slices.Compact(a.suspect)
}

// Next returns a command that the shard needs, or nil. It gives the same again until that is committed.
func (a *Adopter) Next(rootState *root.State, shardState *shard.State) *shard.Adopt {
	for entitlement := range rootState.Entitlements() {
		if entitlement.Shard == a.shard && shardState.Entitlement(entitlement.Name) == nil {
			return &shard.Adopt{Entitlement: entitlement.Name, Epoch: entitlement.Epoch}
		}
	}

	a.suspect = slices.DeleteFunc(a.suspect, func(id string) bool {
		return !a.stale(rootState, shardState, rootState.Machines.Get(id))
	})
	if len(a.suspect) == 0 {
		return nil
	}

	owner := rootState.Entitlement(rootState.Machines.Get(a.suspect[0]).Owner)
	adopt, bytes := &shard.Adopt{Entitlement: owner.Name, Epoch: owner.Epoch}, 0
	for _, id := range a.suspect {
		if machine := rootState.Machines.Get(id); machine.Owner == owner.Name && bytes < maxAdoptBytes {
			grant := grantOf(machine)
			adopt.Grants = append(adopt.Grants, grant)
			bytes += len(fsm.Marshal(grant))
		}
	}
	return adopt
}

func (a *Adopter) stale(rootState *root.State, shardState *shard.State, machine *broker.Machine) bool {
	if machine == nil || rootState.GroupOf(machine) != a.shard {
		return false
	}
	held := shardState.Entitlement(machine.Owner).Machine(machine.ID)
	return held == nil || grantOf(machine).NewerThan(held.Grant)
}

func grantOf(machine *broker.Machine) shard.Grant {
	return shard.Grant{
		ID:       machine.ID,
		Epoch:    machine.Epoch,
		Revision: machine.Revision,
		Name:     machine.Name,
		Address:  machine.Address,
		Facts:    machine.Facts,
	}
}
