package scheduler

import (
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/structs"
)

// Estimates of what a plan's parts take in the log.
const (
	jobBytes  = 150
	stepBytes = 50
	portBytes = 3
)

// planner makes the plan of one job at one moment.
type planner struct {
	*pass

	entitlement *shard.Entitlement
	job         *shard.Job

	plan shard.JobPlan
	// bytes is the room left in the log entry.
	bytes int
	// waits is set if a task fits nowhere, and waited if one did not at the job's last turn.
	waits, waited *vigil
	// unfit are the stops that the gate allows, and whose replacements have no room.
	unfit []stop
	// drained are the tasks that this plan stops for a drain, and undrained those that only lack room.
	drained, undrained []int
	// relocated are the tasks that are stopping to go elsewhere, or that this plan stops for that.
	relocated []int
	// lacksRoom says that a task which needs a machine now has found none.
	lacksRoom bool
	standIns  standIns
	// resumed are the placings of parked tasks, which take only the room that they hold.
	resumed []shard.Placing
	// emptied is worked out once, by waitsOutSwitch.
	emptied *string
	// searched says that others' machines have been searched in this turn.
	searched bool
	// lastMachine spares machineOf the many lookups for one task.
	lastMachine *shard.Machine
	// wake is when time alone changes the plan.
	wake time.Time
}

func planJob(in *pass, entitlement *shard.Entitlement, job *shard.Job, waited *vigil) *planner {
	p := &planner{pass: in, entitlement: entitlement, job: job, waited: waited, bytes: in.bytes}
	p.plan = shard.JobPlan{
		Job:      structs.JobID{Entitlement: entitlement.Name, Name: job.Name},
		ID:       job.ID,
		Revision: job.Rollout.Revision,
	}

	if p.chooseCanaries() {
		p.waits = waited
		return p
	}

	// The verdict comes first, so that the pass that halts a rollout stops nothing more.
	p.judgeAfter()
	p.judgeRollout()
	p.planTick()
	p.reviewStandIns()
	p.planOperations()
	p.planDelegation()
	switch {
	case job.Suspended:
	case job.Type() == structs.JobSystem:
		p.placeOnEveryMachine()
	default:
		p.placeWaitingTasks()
		p.keepForRetries()
		p.planStandIns()
	}
	if job.Tally.Drained+len(p.drained)+len(p.undrained) > 0 {
		p.keepRoomForDrained()
	}
	p.keepRoomForRelocated()
	if len(p.unfit) > 0 || (waited != nil && waited.ahead) {
		p.planAhead()
	}
	p.plan.Place = append(p.plan.Place, p.resumed...)
	return p
}

// halted reports whether the newest version is to spread no further for now.
func (p *planner) halted() bool {
	return p.job.Rollout.State == structs.RolloutHalted || p.plan.Rollout == structs.RolloutHalted || p.job.Preparing()
}

// reached reports whether the time has come. If not, the job is planned again then.
func (p *planner) reached(at time.Time) bool {
	if !p.now.Before(at) {
		return true
	}
	p.wake = pace.Earlier(p.wake, at)
	return false
}

// machineOf returns the machine of the task's newest placement. That is nil only for a task that is not placed.
func (p *planner) machineOf(task *shard.Task) *shard.Machine {
	_, id := task.NewestPlacement()
	if p.lastMachine == nil || p.lastMachine.ID != id {
		p.lastMachine = p.entitlement.Machine(id)
	}
	return p.lastMachine
}

func target(index int, task *shard.Task) shard.Target {
	placement, _ := task.NewestPlacement()
	return shard.Target{Index: index, Placement: placement}
}
