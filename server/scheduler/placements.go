package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/structs"
)

// VersionFor returns the version that a task runs when it is next placed. While a
// rollout is halted a task keeps the version that it had, and a new task gets the
// proven one, so that a broken version does not spread. Nor does one that is at its canaries.
// If one that awaits its step is all that there is, the task may not run yet.
func VersionFor(job *shard.Job, task *shard.Task, halted bool) *shard.Version {
	if job.HeldBack(task) {
		return job.Fallback()
	}
	if number := cmp.Or(task.Version, job.Proven); job.Preparing() && number != 0 && job.Type() != structs.JobBatch {
		return job.Version(number)
	}
	if job.Reverted != nil {
		return job.Newest() // Even if that halts too, no task goes back to the version that failed.
	}
	if number := cmp.Or(task.Version, job.Proven); halted && number != 0 && job.Type() != structs.JobBatch {
		// A version that runs the same as the newest is held to the newest's require,
		// so a task that was placed by its own could be asked to leave again at once.
		older, newest := job.Version(number), job.Newest()
		if older.Hash != newest.Hash || job.Type() == structs.JobSystem || slices.Equal(older.Spec.Require, newest.Spec.Require) {
			return older
		}
	}
	return job.Newest()
}

func placingBytes(version *shard.Version) int {
	return stepBytes + portBytes*len(version.Spec.Ports) + version.Spec.Resources.GPU.Devices()
}

// batch is tasks that need a machine for one version.
type batch struct {
	version *shard.Version
	indexes []int
}

// placeWaitingTasks places the tasks of a service or batch job that have no machine, or a lost one.
func (p *planner) placeWaitingTasks() {
	gang := p.job.Newest().Spec.Gang
	if p.job.Stopped || (gang && !p.gangReady()) {
		return
	}

	if p.job.Delegated() {
		p.supply()
		return
	}

	batches := p.waitingTasks(gang)
	if gang && len(batches) > 0 {
		p.placeGang(batches)
		return
	}

	var unplaced []batch
	for _, b := range batches {
		placings, left := p.allocator.Place(p.job, b.version, p.placeAsWished(b.version, p.placeAtHome(b)))
		if p.addPlacings(placings); len(left) > 0 {
			unplaced = append(unplaced, batch{b.version, left})
		}
	}

	p.lacksRoom = len(unplaced) > 0
	for _, b := range unplaced {
		p.makeRoom(b.version, b.indexes)
		p.waits.machines = p.allocator.MachinesOf(p.job)[len(p.plan.Place):]
	}
}

// waitingTasks returns as many of the tasks that need a machine as the entry has room for, or all.
func (p *planner) waitingTasks(all bool) (batches []batch) {
	// Operations may have used up the entry. A replacement must not wait for them.
	bytes := max(p.bytes, maxPlanBytes/4)
	byVersion := map[int][]int{}

	for index := 0; index < p.job.Count && (bytes > 0 || all); index++ {
		if task := p.job.Task(index); p.job.Wants(index) && p.entitlement.Unhoused(task) && !p.withheld(task) && p.reached(task.RetryAt) {
			version := VersionFor(p.job, task, p.halted())
			if version.MayRun(task) && (all || !p.awaitsRoot(task)) {
				byVersion[version.Number] = append(byVersion[version.Number], index)
				bytes -= placingBytes(version)
			}
		}
	}

	for _, number := range slices.Sorted(maps.Keys(byVersion)) {
		batches = append(batches, batch{p.job.Version(number), byVersion[number]})
	}
	return batches
}

// awaitsRoot reports whether root has yet to hear that a lost task's machine is down. Until then that machine
// uses up the quota, so the task could take no free one, and would crowd onto a machine or a rack that has the job already.
func (p *planner) awaitsRoot(task *shard.Task) bool {
	if !task.Placed() || !p.view.Reachable || len(p.entitlement.Owner.Spec.Quotas) == 0 {
		return false
	}

	machine := p.machineOf(task)
	if record := p.view.Root.Machines.Get(machine.ID); record == nil || record.Down() || p.reached(machine.DownSince.Add(lossNewsTimeout)) {
		return false
	}
	p.wake = pace.Earlier(p.wake, p.now.Add(lossNewsRetry))
	return true
}

// withheld reports whether its lease or the controller delays the replacement of a lost task.
// Its operation must be the one that the task keeps.
func (p *planner) withheld(task *shard.Task) bool {
	if p.job.Leased(task, p.machineOf(task)) {
		return true
	}
	return task.Placed() && !task.Stopping() && p.entitlement.Consent(p.job, task, structs.CauseLost, p.now) == shard.Withheld
}

func (p *planner) addPlacings(placings []shard.Placing) {
	p.plan.Place = append(p.plan.Place, placings...)
	for _, placing := range placings {
		p.bytes -= placingBytes(p.job.Version(placing.Version))
	}
}
