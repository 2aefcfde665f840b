package scheduler

import (
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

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
		if bytes <= 0 || task.Placed() || !covers(p.entitlement, machine) || !p.allocator.Meets(p.job, machine) || !p.reached(task.RetryAt) {
			continue
		}

		version := VersionFor(p.job, task, p.halted())
		if !version.MayRun(task) {
			continue
		}
		if p.crowdsOut(machine, version) {
			p.wantRoom()
			continue
		}

		placing, fits := p.allocator.PlaceOn(p.job, version, index, machine)
		if !fits {
			p.makeRoomOn(machine, version, index)
			continue
		}

		p.plan.Place = append(p.plan.Place, placing)
		bytes, p.bytes = bytes-placingBytes(version), p.bytes-placingBytes(version)
		if !known {
			unused++
		}
	}
}

// covers reports whether the entitlement's system jobs are to have a task on the machine, if it meets their require.
func covers(entitlement *shard.Entitlement, machine *shard.Machine) bool {
	if machine.Down() || machine.Departing() {
		return false
	}
	short := (&shard.Ledger{}).Check(entitlement, machine.Facts, false, structs.Amount{}).Short
	return short == "" || (short == shard.ShortPlace && entitlement.BarsLoan(machine.Loan))
}

// Uncovered returns the machines that are up, meet a system job's require, and have no task of it.
func Uncovered(entitlement *shard.Entitlement, job *shard.Job) []*shard.Machine {
	var machines []*shard.Machine
	var programs fleet.Programs
	for machine := range entitlement.Machines() {
		if machine.TasksOf(entitlement.Name, job.Name) == 0 && covers(entitlement, machine) && allocator.Meets(&programs, job, machine) {
			machines = append(machines, machine)
		}
	}
	return machines
}

// crowdsOut reports whether a system task would leave no room on an idle machine for a task that wants one. The machine
// may have been taken for that task, or have had it until its update. It would go back unused, and be taken again.
func (p *planner) crowdsOut(machine *shard.Machine, version *shard.Version) bool {
	if !machine.Idle() || p.allocator.Houses(machine.ID) {
		return false
	}

	return slices.ContainsFunc(slices.Concat(sortedJobs(p.waiting), sortedJobs(p.queued)), func(id structs.JobID) bool {
		_, job := p.view.Shard.Job(id)
		if job == nil || !job.HoldsMachines() || job.Stopped || job.Suspended {
			return false
		}
		housed := job.Tally.Placed - job.Tally.Unconfirmed + job.Tally.Succeeded + job.Tally.Failed
		return (housed < job.Count || p.keepers.has(id)) && p.allocator.CrowdsOut(machine, &version.Spec.TaskSpec, &job.Newest().Spec.TaskSpec)
	})
}
