package allocator

import (
	"iter"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// Survey says how some of an entitlement's machines fare against one more task of the version.
// It is worked out when someone asks, so a job that waits costs the leader and the log nothing.
func Survey(entitlement *shard.Entitlement, job *shard.Job, version *shard.Version, machines iter.Seq[*shard.Machine]) structs.Survey {
	return fleet.Survey(describeAll(machines), newRequest(entitlement, job, version, nil))
}

// Why says how the machine of a task that is placed stands by the rules of the task's version.
func Why(entitlement *shard.Entitlement, job *shard.Job, index int) *structs.TaskExplanation {
	task := job.Task(index)
	request := newRequest(entitlement, job, job.Version(task.Version), nil)

	why := fleet.Why(describeAll(entitlement.Machines()), request, describe(entitlement.Machine(task.Placement.Machine)))
	why.Index = index
	return &why
}

func describeAll(machines iter.Seq[*shard.Machine]) []fleet.Machine {
	var all []fleet.Machine
	for machine := range machines {
		all = append(all, describe(machine))
	}
	return all
}
