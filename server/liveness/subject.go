package liveness

import (
	"iter"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
)

// Subject is a group whose machines a Tracker judges.
type Subject struct {
	// Machines yields the group's machines as they are now.
	Machines iter.Seq[Standing]
	// Entry returns the log entry that stores verdicts.
	Entry func(fsm.Origin, []fsm.Verdict) []byte
}

// OfRoot returns root as a Subject. It answers for the free machines.
func OfRoot(store *root.Store) Subject {
	return Subject{
		Machines: func(yield func(Standing) bool) {
			for machine := range store.State().Machines.Free() {
				if !yield(Standing{ID: machine.ID, DownSince: machine.DownSince, Leaving: machine.Leaving}) {
					return
				}
			}
		},
		Entry: func(origin fsm.Origin, verdicts []fsm.Verdict) []byte {
			return fsm.Encode(origin, &root.JudgeMachines{Verdicts: verdicts})
		},
	}
}

// WithReboots adds to the standing of any group's machines what only root knows: which have left for a reboot.
func WithReboots(machines iter.Seq[Standing], state *root.State) iter.Seq[Standing] {
	return func(yield func(Standing) bool) {
		for machine := range machines {
			if machine.Leaving {
				record := state.Machines.Get(machine.ID)
				machine.Rebooting = record != nil && record.Host().Rebooting()
			}
			if !yield(machine) {
				return
			}
		}
	}
}

// OfShard returns a shard as a Subject. It answers for its entitlements' machines.
func OfShard(store *shard.Store) Subject {
	return Subject{
		Machines: func(yield func(Standing) bool) {
			for entitlement := range store.State().Owners() {
				for machine := range entitlement.Machines() {
					if !yield(Standing{
						ID: machine.ID, DownSince: machine.DownSince, Held: machine.Held, Leaving: machine.Leaving, Outages: machine.Outages,
					}) {
						return
					}
				}
			}
		},
		Entry: func(origin fsm.Origin, verdicts []fsm.Verdict) []byte {
			return fsm.Encode(origin, &shard.JudgeMachines{Verdicts: verdicts})
		},
	}
}
