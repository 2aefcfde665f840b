package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// VersionFor returns the version that a task runs when it is next placed. While a
// rollout is halted a task keeps the version that it had, and a new task gets the
// proven one, so that a broken version does not spread.
func VersionFor(job *shard.Job, task *shard.Task, halted bool) *shard.Version {
	if number := cmp.Or(task.Version, job.Proven); halted && number != 0 && job.Type() != structs.JobBatch {
		return job.Version(number)
	}
	return job.Newest()
}

func placingBytes(version *shard.Version) int {
	return stepBytes + portBytes*len(version.Spec.Ports) + version.Spec.Resources.GPU.Devices()
}

// placeWaitingTasks places the tasks of a service or batch job that have no machine, or a lost one.
func (p *planner) placeWaitingTasks() {
	if p.job.Stopped {
		return
	}

	// Operations may have used up the entry. A replacement must not wait for them.
	bytes := max(p.bytes, maxPlanBytes/4)
	byVersion := map[int][]int{}

	for index := 0; index < p.job.Count && bytes > 0; index++ {
		if task := p.job.Task(index); p.needsMachine(task) {
			version := VersionFor(p.job, task, p.halted())
			byVersion[version.Number] = append(byVersion[version.Number], index)
			bytes -= placingBytes(version)
		}
	}

	for _, number := range slices.Sorted(maps.Keys(byVersion)) {
		version, indexes := p.job.Version(number), byVersion[number]
		placings := p.allocator.Place(p.job, version, indexes)

		p.plan.Place = append(p.plan.Place, placings...)
		p.bytes -= len(placings) * placingBytes(version)
		p.wantsRoom = p.wantsRoom || len(placings) < len(indexes)
	}
}

func (p *planner) needsMachine(task *shard.Task) bool {
	if task.Placed() {
		return task.Placement.Unconfirmed && p.machineOf(task).Lost()
	}
	return task.Outcome == "" && p.reached(task.RetryAt)
}

// placeOnEveryMachine gives each machine that is up one task of a system job. A task
// stays with its machine, so that a restart keeps its index and its history.
func (p *planner) placeOnEveryMachine() {
	if p.job.Stopped {
		return
	}

	indexOn := map[string]int{}
	for index, task := range p.job.Tasks() {
		_, machine := task.NewestPlacement()
		indexOn[machine] = index
	}

	bytes, unused := max(p.bytes, maxPlanBytes/4), 0
	for machine := range p.entitlement.Machines() {
		index, known := indexOn[machine.ID]
		if !known {
			for p.job.Has(unused) {
				unused++
			}
			index = unused
		}

		task := p.job.Task(index)
		if bytes <= 0 || machine.Down() || task.Placed() || !p.allocator.Meets(p.job, machine) || !p.reached(task.RetryAt) {
			continue
		}

		version := VersionFor(p.job, task, p.halted())
		placing, fits := p.allocator.PlaceOn(p.job, version, index, machine)
		if !fits {
			p.wantsRoom = true
			continue
		}

		p.plan.Place = append(p.plan.Place, placing)
		bytes, p.bytes = bytes-placingBytes(version), p.bytes-placingBytes(version)
		if !known {
			unused++
		}
	}
}

// Uncovered returns the machines that are up, meet a system job's require, and have no task of it.
func Uncovered(entitlement *shard.Entitlement, job *shard.Job) []*shard.Machine {
	var machines []*shard.Machine
	var programs fleet.Programs
	for machine := range entitlement.Machines() {
		if !machine.Down() && machine.TasksOf(job.Name) == 0 && allocator.Meets(&programs, job, machine) {
			machines = append(machines, machine)
		}
	}
	return machines
}
