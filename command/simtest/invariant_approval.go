package simtest

import (
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markApproved      = newMark("a stop is approved by a controller")
	markOverruled     = newMark("a controller is overruled past max_delay")
	markLostApproved  = newMark("a controller lets a lost task be replaced")
	markBeyondOne     = newMark("a controller lets several tasks stop at once")
	markNobodyToAsk   = newMark("a task that does not run is stopped without its command")
	markApprovalStale = newMark("a task fails while an approval waits")
)

// approvals is the simulator's own record of what controllers have said.
type approvals struct {
	// basis has, for each operation, the last entry that the newest call which approved it showed.
	basis map[approval]uint64
	// upset has, for each job, the last entry in which a task ceased to serve without being told to stop.
	upset map[structs.JobID]uint64
	// latest is the furthest that any leader's clock has come. The next leader's may be behind.
	latest time.Time
}

// holds reports whether a controller has approved the operation, knowing of every failure so far.
func (a *approvals) holds(job structs.JobID, operation *shard.Operation) bool {
	basis, given := a.basis[approval{job: job, operation: structs.OperationID(operation.ID)}]
	return given && basis >= a.upset[job]
}

// freesOfBudget reports whether a job leaves the number of its stops to a controller that has approved this one.
func (a *approvals) freesOfBudget(job *shard.Job, operation *shard.Operation) bool {
	spec := newestOf(job)
	_, given := a.basis[approval{job: spec.ID(), operation: structs.OperationID(operation.ID)}]
	return given && spec.Disruption.MaxUnavailable == structs.Budget{}
}

// releaseIsDue reports whether the operation takes a system task off a machine that is drained or recalled, and is past its deadline.
func (a *approvals) releaseIsDue(c *change, held holder, operation *shard.Operation) bool {
	if operation.Cause != structs.CauseRelease || operation.Deadline.IsZero() || a.latest.Before(operation.Deadline) {
		return false
	}
	machine := c.after.Machine(held.record.Placement.Machine)
	return machine != nil && (machine.Draining() || machine.RecalledFor != "")
}

// watchApprovals checks that no task of a job with a controller is stopped or given up unless that has approved, on a
// call that showed every failure, or has been overruled at a deadline and with an event. Convergence checks that this comes.
func watchApprovals(v invariant) {
	a := &v.approvals
	*a = approvals{basis: map[approval]uint64{}, upset: map[structs.JobID]uint64{}}
	v.on.approved.add(func(given approval) { a.basis[approval{job: given.job, operation: given.operation}] = given.basis })

	// A shorter max_delay may have been in force when the controller was overruled.
	shortest := map[structs.JobID]time.Duration{}

	v.on.changed.add(func(c *change) {
		if c.entry.Time.After(a.latest) {
			a.latest = c.entry.Time
		}
		for job := range c.before.Jobs() {
			spec := newestOf(job)
			if spec.TaskControl != nil && (shortest[spec.ID()] == 0 || spec.TaskControl.MaxDelay.Std() < shortest[spec.ID()]) {
				shortest[spec.ID()] = spec.TaskControl.MaxDelay.Std()
			}
		}
		for _, held := range c.stopping {
			v.checkApproval(c, held, held.in(c.after).Operation, shortest[newestOf(held.job).ID()])
		}
		for _, held := range c.ended {
			if v.ledger.stays[held.stay].givenUp && !toldToStop(held.record) && typeOf(held.job) != structs.JobSystem {
				v.checkApproval(c, held, held.record.Operation, shortest[newestOf(held.job).ID()])
			}
		}
		a.noteUpsets(v, c)
	})
}

func (a *approvals) noteUpsets(v invariant, c *change) {
	for held := range holders(c.before) {
		if after := held.in(c.after); isHealthy(held.record) && (after == nil || (!isHealthy(after) && !toldToStop(after))) {
			id := newestOf(held.job).ID()
			for _, task := range held.job.Tasks() {
				v.markIf(task.Waiting() != "" && a.holds(id, task.Operation), markApprovalStale)
			}
			a.upset[id] = c.entry.serial
		}
	}
}

func (v invariant) checkApproval(c *change, held holder, operation *shard.Operation, maxDelay time.Duration) {
	spec, placement := newestOf(held.job), &held.record.Placement

	switch control := spec.TaskControl; {
	case control == nil, operation != nil && operation.Cause == structs.CauseEvict:
	case spec.Opportunistic && c.after.Machine(placement.Machine) == nil: // It went with its machine.
	case control.Command != nil && (placement.Unconfirmed || placement.Run.State != structs.TaskRunning):
		v.mark(markNobodyToAsk)
	case operation == nil:
		v.fail("%s is given up before its controller has heard of that", held.stay)

	case announcesForce(c, held):
		late := v.approvals.latest.Sub(operation.CreatedAt) >= maxDelay
		if !late && !evicts(operation.Cause) && !v.approvals.releaseIsDue(c, held, operation) {
			v.fail("the controller of %s is overruled early: %+v", held.stay, *operation)
		}
		v.markIf(late, markOverruled)

	case !v.approvals.holds(spec.ID(), operation):
		v.fail("%s is stopped with no approval that still holds: %+v", held.stay, *operation)
	default:
		v.mark(markApproved)
		v.markIf(operation.Cause == structs.CauseLost, markLostApproved)
		v.markIf(isHealthy(held.record) && countTasks(c.after.Job(held.job.Name), isHealthy) < held.job.Count-1 &&
			spec.Disruption == structs.Disruption{} && spec.Type == structs.JobService, markBeyondOne)
	}
}
