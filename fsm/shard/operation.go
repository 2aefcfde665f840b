package shard

import (
	"cmp"
	"fmt"
	"time"

	"github.com/twine/twine/structs"
)

// Target names the placement that a step of a plan is about. The step is skipped
// if that is no longer the task's newest.
type Target struct {
	_struct bool `codec:",toarray"` //nolint:unused // The codec reads the tag.

	Index     int
	Placement uint64
}

// Queuing sets the operation that waits for a task. An empty Cause cancels it.
type Queuing struct {
	_struct bool `codec:",toarray"` //nolint:unused // The codec reads the tag.

	Target Target
	Cause  structs.Cause
	// Grace is the time to its deadline, and For is who waits. Only a cause that overrides has them.
	Grace structs.Duration
	For   string
}

// placed returns a copy of the target's task, if the target is its placement.
func (j *Job) placed(target Target) (Task, bool) {
	task := j.Task(target.Index)
	return *task, task.Placed() && task.Placement.ID == target.Placement
}

// Waiting returns the cause of the task's operation that has not started, or "".
func (t *Task) Waiting() structs.Cause {
	if t.Operation == nil || t.Operation.Started {
		return ""
	}
	return t.Operation.Cause
}

// Awaits reports whether the task is as the queuing would leave it. An eviction for someone else is another, with a deadline of its own.
func (t *Task) Awaits(queuing Queuing) bool {
	return t.Waiting() == queuing.Cause && (!queuing.Cause.Overrides() || t.Operation.For == queuing.For)
}

func (tx *txn) queue(job *Job, queuing Queuing) bool {
	task, ok := job.placed(queuing.Target)
	if !ok || task.Stopping() || task.Awaits(queuing) {
		return false
	}

	task.Operation = nil
	if queuing.Cause != "" {
		task.Operation = &Operation{ID: tx.newID(), Cause: queuing.Cause, CreatedAt: tx.step.Now}
	}
	switch {
	case queuing.Cause.Evacuates():
		task.Operation.Deadline = tx.Machine(task.Placement.Machine).Unavailable.Deadline()
	case queuing.Cause == structs.CauseMaintenance:
		window := tx.Machine(task.Placement.Machine).closedFor(queuing.For)
		if window == nil {
			return false
		}
		task.Operation.Deadline, task.Operation.For = window.Start, window.ID
	case queuing.Cause == structs.CauseRelease:
		task.Operation.Deadline = tx.Machine(task.Placement.Machine).releaseDeadline(tx.step.Now)
	case queuing.Cause.Overrides():
		task.Operation.Deadline, task.Operation.For = tx.step.Now.Add(queuing.Grace.Std()), queuing.For
	}
	job.setTask(queuing.Target.Index, &task)
	return true
}

// start lets an operation through the gate. This is the only place where a task is
// told to stop, and it takes the budget in the same step, so that no two decisions
// can spend it twice.
func (tx *txn) start(job *Job, target Target) bool {
	task, ok := job.placed(target)
	if !ok || task.Waiting() == "" {
		return false
	}

	consent, overBudget := tx.Consent(job, &task, task.Waiting(), tx.step.Now), false
	switch machine := tx.Machine(task.Placement.Machine); {
	case consent == Withheld:
		return false
	case job.Stopped && !task.Waiting().Overrides():
	case task.Placement.Unconfirmed:
		return false // It may well be serving, so its stop is not known to be free.
	case task.Waiting() == structs.CauseEvict:
		if !job.Opportunistic() {
			return false
		}
	case task.Waiting() == structs.CauseRelease:
		if job.Type() != structs.JobSystem || !machine.Departing() {
			return false
		}
	case task.Waiting() == structs.CauseRecall && !machine.Recalled():
		return false
	case task.Waiting() == structs.CauseMove && !job.MovesOut(&task):
		return false
	case task.Waiting().Evacuates() && (!machine.Evacuated() || (task.Anchored() && !machine.Reshaping())):
		return false
	case task.Waiting() == structs.CauseMaintenance && !job.stopsForWindow(&task, machine, tx.step.Now):
		return false
	case job.AwaitsStandIn(&task, task.Waiting(), tx.step.Now) && job.Tally.Healthy <= job.Count:
		return false
	case job.Stopped, !task.Healthy() || job.SkipsBudget(consent) || job.CanSpare(job.Tally.Healthy):
		if task.Waiting().Drains() && task.Operation.Overdue(tx.step.Now) && consent != Overruled {
			tx.forcedDrainEvent(job, target.Index, machine)
		}
	case !task.Operation.Overdue(tx.step.Now):
		return false
	default:
		overBudget = true
	}

	started := *task.Operation
	started.KeepsPlace = started.Cause == structs.CauseMaintenance && job.ComesBack(&task, tx.Machine(task.Placement.Machine))
	started.Delay = job.stopDelay(&task)
	if started.Started = true; consent != Approved {
		started.Approval.Until = time.Time{}
	}
	if overBudget || consent == Overruled {
		tx.forcedEvent(job, target.Index, &task, consent, overBudget)
	}
	task.Operation, task.UnavailableSince = &started, tx.step.Now
	tx.replaceTask(job, target.Index, &task)

	tx.ownerChanged(TopicAssignments, task.Placement.Machine)
	tx.taskEvent("task.stopping", job, target.Index, task.Placement.Machine,
		fmt.Sprintf("is being stopped (%s)", started.Cause))
	return true
}

// forcedEvent is never left out, however many tasks change at once.
func (tx *txn) forcedEvent(job *Job, index int, task *Task, consent Consent, overBudget bool) {
	how := "without its controller's approval"
	if overBudget && consent == Overruled {
		how += " and beyond its budget"
	} else if overBudget {
		how = "beyond its budget"
	}

	id, machine := structs.TaskID{Entitlement: tx.Name, Job: job.Name, Index: index}, tx.Machine(task.Placement.Machine)
	message := fmt.Sprintf("task %s on %s is stopped (%s) %s, %s",
		id, machine.Name, task.Operation.Cause, how, cmp.Or(task.Operation.Approval.Overruled, "at the deadline"))
	tx.event(structs.Event{Type: "task.forced", Job: job.Name, Index: &index, Machine: machine.Name, Message: message})
}

// drop gives up a task that is not being replaced: an unwanted one on a down machine, any on one that is written off,
// or a system task between placements, whose machine is down or is no longer for the job.
func (tx *txn) drop(job *Job, target Target) bool {
	task := job.Task(target.Index)
	if parked, ok := job.placed(target); ok && parked.Parked() {
		tx.unplace(job, target.Index, &parked, false)
		return true
	}

	newest, id := task.NewestPlacement()
	between := !task.Placed() && job.Type() == structs.JobSystem && !job.Stopped
	if newest == 0 || newest != target.Placement || (!between && !job.MayDrop(target.Index, tx.Machine(id))) {
		return false
	}

	switch {
	case !task.Placed():
		job.setTask(target.Index, nil)
	case task.Operation != nil && !tx.Withholds(job, task, tx.step.Now):
		tx.abandon(job, target.Index)
	default:
		return false
	}
	return true
}

// MayDrop reports whether a task whose newest placement is on the machine may be given up.
// The machine is nil if it has left the entitlement.
func (j *Job) MayDrop(index int, machine *Machine) bool {
	if !j.Task(index).Placed() {
		return j.Type() == structs.JobSystem && !j.Stopped && (machine == nil || machine.Down() || machine.Departing())
	}
	if j.Leased(j.Task(index), machine) {
		return false
	}
	if machine.WrittenOff() && j.Type() != structs.JobSystem {
		return true
	}
	if j.Leaving() && !j.Stopped && j.Task(index).Kept() {
		return false // The other half would replace it.
	}
	return !j.Wants(index) && (machine.Lost() || (j.Stopped && machine.Down()))
}
