package stream

import (
	"slices"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// FreeSet returns the desired set of a machine that has no owner: nothing.
func FreeSet(state *root.State, record *broker.Machine) *peer.Desired {
	return &peer.Desired{
		Machine: record.ID,
		Stamp:   peer.Stamp{Generation: state.Cluster.Generation, GrantEpoch: record.Epoch},
		Profile: targetOf(record.Host().Shape, record.Host().Serial),
	}
}

// DesiredSet returns all that a machine is to run, by one replica of its owner's
// shard. It returns nil if the replica does not hold the machine, which must never
// be mistaken for an empty set.
func DesiredSet(generation uint64, store *shard.Store, owner, id string) *peer.Desired {
	state, index := store.StateAt()
	entitlement := state.Entitlement(owner)
	if entitlement == nil || entitlement.Machine(id) == nil {
		return nil
	}

	machine := entitlement.Machine(id)
	desired := &peer.Desired{
		Machine: id,
		Stamp:   peer.Stamp{Generation: generation, GrantEpoch: machine.Epoch, EntitlementEpoch: entitlement.Epoch, Index: index},
		Returns: machine.Comebacks,
		Profile: targetOf(machine.Shape, machine.SwitchSerial),
		Volumes: volumesOf(entitlement, machine),
		Specs:   map[structs.SpecHash]*structs.TaskSpec{},

		Assignments: slices.Grow([]peer.Assignment(nil), len(machine.Tasks)),
	}

	for _, ref := range machine.Tasks {
		job := entitlement.JobOf(ref)
		task := job.Task(ref.Index)
		version := job.Version(task.Version)

		desired.Specs[version.Hash] = &version.Spec.TaskSpec
		desired.Assignments = append(desired.Assignments, peer.Assignment{
			Task:      ref,
			Placement: task.Placement.ID,
			Spec:      version.Hash,
			Ports:     task.Placement.Ports,
			GPUs:      task.Placement.GPUs,
			Volumes:   task.Placement.Volumes,
			Count:     task.Placement.Count,
			Batch:     job.Type() == structs.JobBatch,
			Stop:      task.Stopping(),
			StopDelay: task.StopDelay(),
			Evict:     task.Stopping() && job.Opportunistic() && (task.Operation.Cause == structs.CauseEvict || machine.Departing()),
			Suspend:   job.Suspended,
			Sequence:  task.Placement.Run.Sequence,

			NextAttempt: task.Placement.Run.NextAttempt(),
		})
	}
	return desired
}
