package liveness

import (
	"context"
	"iter"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
)

// Subject is a group whose machines a Tracker judges.
type Subject struct {
	// Machines yields the group's machines as they are now.
	Machines iter.Seq[Standing]
	// Feed follows the changes to them, and Find returns the machine of one, if it is still the group's.
	Feed func(ctx context.Context) *fsm.Feed
	Find func(change fsm.Change) (Standing, bool)
	// Entry returns the log entry that stores verdicts.
	Entry func(fsm.Origin, []fsm.Verdict) []byte
}

// OfRoot returns root as a Subject. It answers for the free machines.
func OfRoot(store *root.Store) Subject {
	standing := func(machine *broker.Machine) Standing {
		return Standing{ID: machine.ID, DownSince: machine.DownSince, Restarting: machine.Restarting}
	}

	return Subject{
		Machines: func(yield func(Standing) bool) {
			for machine := range store.State().Machines.Free() {
				if !yield(standing(machine)) {
					return
				}
			}
		},
		Feed: func(ctx context.Context) *fsm.Feed { return store.Feed(ctx, broker.TopicMachine) },
		Find: func(change fsm.Change) (Standing, bool) {
			if machine := store.State().Machines.Get(change.Name); machine != nil && machine.Owner == "" {
				return standing(machine), true
			}
			return Standing{}, false
		},
		Entry: func(origin fsm.Origin, verdicts []fsm.Verdict) []byte {
			return fsm.Encode(origin, &root.JudgeMachines{Verdicts: verdicts})
		},
	}
}

// OfShard returns a shard as a Subject. It answers for its entitlements' machines.
func OfShard(store *shard.Store) Subject {
	standing := func(machine *shard.Machine) Standing {
		return Standing{
			ID: machine.ID, DownSince: machine.DownSince, Held: machine.Held, Restarting: machine.Restarting, Outages: machine.Outages,
		}
	}

	return Subject{
		Machines: func(yield func(Standing) bool) {
			for entitlement := range store.State().Owners() {
				for machine := range entitlement.Machines() {
					if !yield(standing(machine)) {
						return
					}
				}
			}
		},
		Feed: func(ctx context.Context) *fsm.Feed { return store.Feed(ctx, shard.TopicStanding, shard.TopicTransit) },
		Find: func(change fsm.Change) (Standing, bool) {
			state := store.State()
			if owner := state.Entitlement(change.Entitlement); owner != nil && owner.Machine(change.Name) != nil {
				return standing(owner.Machine(change.Name)), true
			}
			if _, machine := state.Machine(change.Name); machine != nil { // Another owner in this shard has it by now.
				return standing(machine), true
			}
			return Standing{}, false
		},
		Entry: func(origin fsm.Origin, verdicts []fsm.Verdict) []byte {
			return fsm.Encode(origin, &shard.JudgeMachines{Verdicts: verdicts})
		},
	}
}

// WithRoot adds whether the machine has left for a reboot, and which fleet simulates it.
func WithRoot(machine Standing, state *root.State) Standing {
	if record := state.Machines.Get(machine.ID); record != nil {
		if machine.Rebooting = machine.Restarting && record.Host().Rebooting(); record.Simulated() {
			machine.Fleet = record.KeyID
		}
	}
	return machine
}
