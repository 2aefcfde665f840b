// Package lease renews the leases of tasks that must never run twice, and finds when they have ended.
//
// Keeper is the pure core, which a shard's leader runs. The package knows nothing of
// why a machine is down, or of what follows the end of a lease.
//
// An agent counts a lease from before it asked, and a leader renews it only after a quorum has
// confirmed it since. So every lease began before the Keeper noted it or, if an earlier leader
// renewed it, before this term. No two clocks are compared: only their rates must agree.
package lease

import (
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

const (
	// SweepInterval is how often a leader calls Sweep.
	SweepInterval = 500 * time.Millisecond
	// killTime is what a machine gets to end a run whose lease has run out.
	killTime = time.Second
	// A machine's clock may be slower than the leader's by one part in driftParts.
	driftParts = 100
	// maxEnded bounds one log entry.
	maxEnded = 500
)

// Keeper remembers when each machine's leases were renewed, for one term of leadership.
type Keeper struct {
	began   time.Time
	renewed map[string]time.Time
	// arrived has when each owner was first seen at its present epoch. Until then, another shard may have renewed its leases.
	arrived map[string]arrival
	// passing has the turns that a command is out to end. Their holders may be ousted at any moment, so they renew no more.
	passing map[string]turn
}

type arrival struct {
	epoch uint64
	at    time.Time
}

type turn struct{ epoch, number uint64 }

// NewKeeper returns the Keeper of a term that has begun by now.
func NewKeeper(now time.Time) *Keeper {
	return &Keeper{began: now, renewed: map[string]time.Time{}, arrived: map[string]arrival{}, passing: map[string]turn{}}
}

// Renew returns the placements whose leases the holder gets. The state must be the newest, and the term
// confirmed since the request came. It may return a command instead, to commit before it is called again.
func (k *Keeper) Renew(state *shard.State, id, holder string, now time.Time) ([]peer.Leased, *shard.PassLeases) {
	owner, machine := state.Machine(id)
	if machine == nil || machine.Down() {
		return nil, nil
	}

	var placements []peer.Leased
	var longest structs.Duration
	for ref, lease := range owner.LeasesOn(machine) {
		placements = append(placements, peer.Leased{Task: ref, Placement: owner.JobOf(ref).Task(ref.Index).Placement.ID})
		longest = max(longest, lease)
	}

	current := turn{machine.Epoch, machine.Leases.Turn}
	switch {
	case len(placements) == 0:
	case holder == machine.Leases.Holder && k.passing[id] != current:
		k.renewed[id] = now
		return placements, nil

	// Whoever held them may be a copy of this machine that is cut off, and still runs its tasks.
	case machine.Leases.Holder == "" || k.ended(owner, id, longest, now):
		k.passing[id] = current
		return nil, &shard.PassLeases{Machine: id, Epoch: machine.Epoch, Turn: machine.Leases.Turn, Holder: holder}
	}
	return nil, nil
}

// arrival returns from when only this Keeper can have renewed an owner's leases. One that has never migrated is at epoch 1.
func (k *Keeper) arrival(owner *shard.Entitlement, now time.Time) time.Time {
	if owner.Epoch <= 1 {
		return k.began
	}
	if k.arrived[owner.Name].epoch != owner.Epoch {
		k.arrived[owner.Name] = arrival{owner.Epoch, now}
	}
	return k.arrived[owner.Name].at
}

func (k *Keeper) ended(owner *shard.Entitlement, id string, lease structs.Duration, now time.Time) bool {
	since := k.arrival(owner, now)
	if renewed := k.renewed[id]; renewed.After(since) {
		since = renewed
	}
	return now.Sub(since) >= lease.Std()+lease.Std()/driftParts+killTime
}

// Sweep returns the leases that have ended on machines that are down, or nil. It gives them again until they are stored.
func (k *Keeper) Sweep(state *shard.State, now time.Time) *shard.EndLeases {
	var found []shard.EndedLeases
	for owner := range state.Owners() {
		k.arrival(owner, now)
		for machine := range owner.DownMachines() {
			if length := k.endedOn(owner, machine, now); length > machine.Leases.Ended && len(found) < maxEnded {
				found = append(found, shard.EndedLeases{Machine: machine.ID, Epoch: machine.Epoch, Comebacks: machine.Comebacks, Length: length})
			}
		}
	}

	frozen := len(slices.Collect(state.Transits())) > 0
	gone := func(id string) bool {
		_, machine := state.Machine(id)
		return machine == nil && !frozen // A family that is frozen may thaw here again.
	}
	maps.DeleteFunc(k.arrived, func(name string, _ arrival) bool { return state.Holding(name) == nil })
	maps.DeleteFunc(k.renewed, func(id string, _ time.Time) bool { return gone(id) })
	maps.DeleteFunc(k.passing, func(id string, _ turn) bool { return gone(id) })

	if len(found) == 0 {
		return nil
	}
	return &shard.EndLeases{Machines: found}
}

// endedOn returns the longest lease that has ended on a machine that is down.
func (k *Keeper) endedOn(owner *shard.Entitlement, machine *shard.Machine, now time.Time) (longest structs.Duration) {
	for _, lease := range owner.LeasesOn(machine) {
		if k.ended(owner, machine.ID, lease, now) {
			longest = max(longest, lease)
		}
	}
	return longest
}
