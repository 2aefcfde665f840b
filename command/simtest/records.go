package simtest

import (
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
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
				id := structs.TaskID{Entitlement: e.Name, Job: job.Name, Index: index}
				held := holder{stay: stay{task: id, placement: task.Placement.ID}, job: job, record: task}
				if isPlaced(task) && !yield(held) {
					return
				}
			}
		}
	}
}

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
	return size - budget.Tasks
}

// vacant returns a machine as an entitlement would get it.
func vacant(record *broker.Machine) *shard.Machine {
	return &shard.Machine{Grant: shard.Grant{ID: record.ID, Name: record.Name, Facts: record.Facts}}
}

func isFree(record *broker.Machine) bool {
	return record.Owner == "" && record.DownSince.IsZero() && !record.Leaving
}

// withinReach returns the machines that an entitlement holds, and those that are free.
func withinReach(pool *root.State, e *shard.Entitlement) []*shard.Machine {
	machines := slices.Collect(e.Machines())
	for record := range pool.Machines.All() {
		if isFree(record) {
			machines = append(machines, vacant(record))
		}
	}
	return machines
}

// load is what some tasks or processes take of one machine.
type load struct {
	used  structs.Resources
	ports []int
}

func (l *load) add(spec *structs.TaskSpec, ports []int) {
	l.used.CPU += spec.Resources.CPU
	l.used.Memory += spec.Resources.Memory
	l.ports = append(l.ports, ports...)
}

// excess says what there is too much of, or is empty.
func (l *load) excess(capacity structs.Resources) string {
	if l.used.CPU > capacity.CPU || l.used.Memory > capacity.Memory {
		return fmt.Sprintf("%+v is taken, of %+v", l.used, capacity)
	}
	for i, port := range l.ports {
		if slices.Contains(l.ports[:i], port) {
			return fmt.Sprintf("port %d is taken twice", port)
		}
	}
	return ""
}

// loadOn adds up the placements on a machine, but for one that may be left out.
func loadOn(e *shard.Entitlement, machine string, except *shard.Task) (total load) {
	for held := range holders(e) {
		if held.record.Placement.Machine == machine && held.record != except {
			total.add(held.spec(), held.record.Placement.Ports)
		}
	}
	return total
}

// hasRoom reports whether a task could be placed on a machine, once another that may be nil has left.
func hasRoom(e *shard.Entitlement, machine *shard.Machine, spec *structs.TaskSpec, leaving *shard.Task) bool {
	var static []int
	for _, port := range spec.Ports {
		if port.Static != 0 {
			static = append(static, port.Static)
		}
	}

	total := loadOn(e, machine.ID, leaving)
	total.add(spec, static)
	return !isDown(machine) && (spec.User == "" || machine.Facts.Root) && total.excess(machine.Facts.Capacity) == ""
}
