package scheduler

import (
	"slices"

	"github.com/twine/twine/structs"
)

// maxAhead bounds the tasks of a job for whose replacements room is made at one time.
const maxAhead = 8

// planAhead makes room for the replacements of tasks that go on serving until there is some, and keeps it
// while they stop. If none can be made, and nothing else is under way that might free some, the rollout halts.
func (p *planner) planAhead() {
	kept, undecided := len(p.allocator.MachinesOf(p.job)), false
	for _, index := range p.outgoing() {
		p.allocator.Ahead(p.job, index, func() (found bool) {
			found, undecided = p.keepRoomFor(index)
			return found
		})
	}

	if machines := p.allocator.MachinesOf(p.job); len(machines) > kept {
		waits := p.wantRoom()
		waits.ahead, waits.machines = true, append(waits.machines, machines[kept:]...)
		return
	}

	atRest := p.plan.Steps() == len(p.plan.Queue) && p.job.Tally.Healthy == p.job.Tally.Placed
	if len(p.unfit) > 0 && atRest && !undecided && p.job.Rollout.State == structs.RolloutRunning {
		p.haltUnfit(p.unfit[0])
	}
}

// outgoing returns the tasks that room has been made for and that are stopping, and then those that wait for some.
func (p *planner) outgoing() (indexes []int) {
	// Watts are shared by all machines of a domain, so those that a stop has counted on are kept before any others.
	limited := len(p.unfit) > 0 && p.machineOf(p.unfit[0].task).Power != nil
	if limited || (p.waited != nil && p.waited.ahead) {
		for _, target := range p.plan.Start {
			indexes = p.addOutgoing(indexes, target.Index)
		}
		for index, task := range p.job.Tasks() {
			if task.Stopping() && !task.Operation.KeepsPlace {
				indexes = p.addOutgoing(indexes, index)
			}
		}
	}

	most := 1
	if p.job.Type() != structs.JobBatch {
		most = p.job.MaxUnavailable()
	}
	for _, s := range p.unfit {
		if len(indexes) < most {
			indexes = p.addOutgoing(indexes, s.index)
		}
	}
	return indexes
}

func (p *planner) addOutgoing(indexes []int, index int) []int {
	task := p.job.Task(index)
	drained := slices.Contains(p.drained, index) || task.Evacuating()
	if len(indexes) == maxAhead || !p.job.Wants(index) || task.Placement.Unconfirmed || drained {
		return indexes
	}
	return append(indexes, index)
}

func (p *planner) keepRoomFor(index int) (found, undecided bool) {
	version, indexes := p.job.Newest(), []int{index}
	if p.allocator.Stay() {
		return true, false
	}

	var left []int
	if p.pinnedDown(p.job.Task(index)) {
		var victims []structs.TaskID
		victims, left = p.allocator.Preempt(p.job, p.entitlement.AtHome(p.job, version, index), indexes, p.machineOf(p.job.Task(index)))
		p.wantRoom().victims = append(p.wantRoom().victims, victims...)
	} else if _, left = p.allocator.Place(p.job, version, indexes); len(left) > 0 {
		left, undecided = p.makeRoom(version, left)
	}
	return len(left) == 0, undecided
}
