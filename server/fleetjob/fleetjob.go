// Package fleetjob ties the store of the fleet jobs to root. That store has the form of a shard's, and
// the ordinary scheduler runs on it. This package gives it every machine, whoever owns it, and tells
// root what its jobs take of each.
//
// Mirror is a pure core, and Loop runs it. The package knows nothing of agents, or of the owners' tasks.
package fleetjob

import (
	"iter"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
)

// World is one reading of the states that the package compares. Root is no older than Fleet, so
// a machine that only Fleet has was removed.
type World struct {
	Root  *root.State
	Fleet *shard.State
	// Verdict says what the group that answers for a machine has found: that it is down, or that its agent is stopped.
	Verdict func(*broker.Machine) (down, leaving bool)
	// Held says that a mass loss holds a machine that is down, which keeps its fleet tasks in discovery too.
	Held func(*broker.Machine) bool
}

// Members yields the entitlements of the store that users know, in the order of their names.
func Members(fleet *shard.State) iter.Seq[*shard.Entitlement] {
	return func(yield func(*shard.Entitlement) bool) {
		for entitlement := range fleet.Entitlements() {
			if entitlement.Name != shard.Everyone && !yield(entitlement) {
				return
			}
		}
	}
}

// HasJobs reports whether there is any fleet job.
func HasJobs(fleet *shard.State) bool {
	for member := range Members(fleet) {
		if member.JobCount() > 0 {
			return true
		}
	}
	return false
}

// Prepare returns what the store needs before it takes a job of the entitlement. It is
// kept up only while it has jobs, and a first job must not take its machines for all.
func (w World) Prepare(entitlement string) []shard.Command {
	var commands []shard.Command
	if w.Fleet.Entitlement(entitlement) == nil {
		commands = append(commands, &shard.JoinFleet{Entitlement: entitlement})
	}

	var copied copies
	for record := range w.Root.Machines.All() {
		copied.add(w, record)
	}
	for _, id := range w.copied() {
		copied.drop(w, id)
	}
	return append(commands, copied.commands()...)
}

// copied returns the ids of the machines in the store.
func (w World) copied() (ids []string) {
	if everyone := w.Fleet.Entitlement(shard.Everyone); everyone != nil {
		for machine := range everyone.Machines() {
			ids = append(ids, machine.ID)
		}
	}
	return ids
}

// machine returns the store's copy of the machine with the id, or nil.
func (w World) machine(id string) *shard.Machine {
	if everyone := w.Fleet.Entitlement(shard.Everyone); everyone != nil {
		return everyone.Machine(id)
	}
	return nil
}
