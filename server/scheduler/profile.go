package scheduler

import (
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/structs"
)

// waitsOutSwitch reports whether a task whose replacement has no room may stop all the same, and wait for its machine to come back.
// That is allowed on one machine at a time: on two, each job could spend its budget on a different one, and neither would empty.
func (p *planner) waitsOutSwitch(s stop) bool {
	if !p.machineOf(s.task).Reshaping() {
		return false
	}

	if p.emptied == nil {
		var first *shard.Machine
		for machine := range p.owner.Machines() {
			earlier := machine.Reshaping() && (first == nil || machine.Unavailable[0].Since.Before(first.Unavailable[0].Since))
			if earlier && Unspared(p.owner, machine) == nil && Outgrown(p.view.Root, machine) == "" {
				first = machine
			}
		}
		if p.emptied = new(""); first != nil {
			p.emptied = &first.ID
		}
	}
	return *p.emptied == s.task.Placement.Machine
}

// Outgrown names a resource of which a machine's tasks use more than it will have after its switch, or is "".
func Outgrown(pool *root.State, machine *shard.Machine) string {
	record := pool.Machines.Get(machine.ID)
	if record == nil || pool.Entitlement(record.Owner) == nil {
		return ""
	}
	return machine.Room.Used.Exceeds(allocator.Vacant(record, pool.Profile(pool.Entitlement(record.Owner).Spec.Profile)).Room.Capacity)
}

// Unspared returns a job that cannot do without all its tasks on a machine at once, or nil.
func Unspared(member *shard.Entitlement, machine *shard.Machine) *shard.Job {
	serving := map[*shard.Job]int{}
	for _, ref := range machine.Tasks {
		job := member.JobOf(ref)
		if job.Type() == structs.JobSystem || !job.Task(ref.Index).Healthy() {
			continue
		}

		serving[job]++
		if job.Type() == structs.JobBatch || (!job.SkipsBudget(shard.Approved) && !job.CanSpare(job.Tally.Healthy-serving[job]+1)) {
			return job
		}
	}
	return nil
}
