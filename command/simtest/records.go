package simtest

import (
	"iter"
	"reflect"
	"slices"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// The functions here read the stored fields, and stand in for the product's own helpers
// so that an invariant cannot share a mistake with what it checks.

// holders yields an entitlement's tasks that are placed.
func holders(e *shard.Entitlement) iter.Seq[holder] {
	return func(yield func(holder) bool) {
		for job := range e.Jobs() {
			for index, task := range job.Tasks() {
				if isPlaced(task) && !yield(holderOf(e, job, index)) {
					return
				}
			}
		}
	}
}

func holderOf(e *shard.Entitlement, job *shard.Job, index int) holder {
	id, task := structs.TaskID{Entitlement: e.Name, Job: job.Name, Index: index}, job.Task(index)
	return holder{stay: stay{task: id, placement: task.Placement.ID}, member: e, job: job, record: task}
}

// family yields the entitlements that share an entitlement's machines.
func family(e *shard.Entitlement) iter.Seq[*shard.Entitlement] {
	return func(yield func(*shard.Entitlement) bool) {
		for _, name := range entitlementNames {
			if e == nobody || name != e.Owner.Name && parents[name] != e.Owner.Name {
				continue
			}
			if member := e.Relative(name); member != nil && !yield(member) {
				return
			}
		}
	}
}

// tenants yields the tasks that are placed on an entitlement's machines, whichever of the family they belong to.
func tenants(e *shard.Entitlement) iter.Seq[holder] {
	return func(yield func(holder) bool) {
		for member := range family(e) {
			for held := range holders(member) {
				if !yield(held) {
					return
				}
			}
		}
	}
}

func (h holder) machine() *shard.Machine { return h.member.Machine(h.record.Placement.Machine) }

// in returns the task's record in another version of its entitlement, or nil if it lacks this placement there.
func (h holder) in(e *shard.Entitlement) *shard.Task {
	if job := e.Job(h.task.Job); job != nil && job.Task(h.task.Index).Placement.ID == h.placement {
		return job.Task(h.task.Index)
	}
	return nil
}

func (h holder) spec() *structs.TaskSpec { return specOf(h.job, h.record) }

func specOf(job *shard.Job, task *shard.Task) *structs.TaskSpec {
	i := slices.IndexFunc(job.Versions, func(version *shard.Version) bool { return version.Number == task.Version })
	return &job.Versions[i].Spec.TaskSpec
}

func newestOf(job *shard.Job) *structs.Job { return &job.Versions[len(job.Versions)-1].Spec }

func typeOf(job *shard.Job) structs.JobType { return newestOf(job).Type }

func outdated(job *shard.Job, task *shard.Task) bool {
	spec, newest := specOf(job, task), &newestOf(job).TaskSpec
	return spec != newest && !reflect.DeepEqual(spec, newest)
}

func isPlaced(task *shard.Task) bool { return task.Placement.ID != 0 }

func toldToStop(task *shard.Task) bool { return task.Operation != nil && task.Operation.Started }

func isHealthy(task *shard.Task) bool {
	return task.Placement.Run.Healthy && !task.Placement.Unconfirmed && !toldToStop(task)
}

func isDown(machine *shard.Machine) bool { return !machine.DownSince.IsZero() }

func isLost(machine *shard.Machine) bool { return isDown(machine) && !machine.Held }

func isDeparting(machine *shard.Machine) bool { return machine.Returning || machine.RecalledFor != "" }

func countTasks(job *shard.Job, counts func(*shard.Task) bool) (count int) {
	for _, task := range job.Tasks() {
		if counts(task) {
			count++
		}
	}
	return count
}

// fewestAllowed returns how many of a job's tasks its budget keeps up.
func fewestAllowed(job *shard.Job) int {
	size, budget := job.Count, newestOf(job).Disruption.MaxUnavailable
	if typeOf(job) == structs.JobSystem {
		size = countTasks(job, func(task *shard.Task) bool { return !task.Placement.Unconfirmed })
	}

	if budget.Percent > 0 {
		return size - max(1, size*budget.Percent/100)
	}
	return size - max(1, budget.Number)
}

// vacant returns a machine as an entitlement would get it.
func vacant(record *broker.Machine) *shard.Machine {
	return &shard.Machine{Grant: shard.Grant{ID: record.ID, Name: record.Name, Facts: record.Facts}}
}

func isFree(record *broker.Machine) bool {
	return record.Owner == "" && record.DownSince.IsZero() && !record.Restarting && len(record.Unavailable) == 0
}
