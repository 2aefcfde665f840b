package shard

import (
	"fmt"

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

func (tx *txn) queue(job *Job, queuing Queuing) bool {
	task, ok := job.placed(queuing.Target)
	if !ok || task.Stopping() || task.Waiting() == queuing.Cause {
		return false
	}

	task.Operation = nil
	if queuing.Cause != "" {
		task.Operation = &Operation{ID: tx.newID(), Cause: queuing.Cause, CreatedAt: tx.step.Now}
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

	if !job.Stopped {
		// An unconfirmed task may well be serving, so its stop is not known to be free.
		if task.Placement.Unconfirmed || (task.Healthy() && !job.CanSpare(job.Tally.Healthy)) {
			return false
		}
	}

	started := *task.Operation
	started.Started = true
	task.Operation, task.UnavailableSince = &started, tx.step.Now
	tx.replaceTask(job, target.Index, &task)

	tx.changed(TopicAssignments, task.Placement.Machine)
	tx.taskEvent("task.stopping", job, target.Index, task.Placement.Machine,
		fmt.Sprintf("is being stopped (%s)", started.Cause))
	return true
}

// drop gives up a task that will not be replaced: an unwanted one on a down machine,
// or a system task between placements, whose machine is down or is no longer for the job.
func (tx *txn) drop(job *Job, target Target) bool {
	task := job.Task(target.Index)
	newest, id := task.NewestPlacement()
	between := !task.Placed() && job.Type() == structs.JobSystem && !job.Stopped
	if newest == 0 || newest != target.Placement || (!between && !job.MayDrop(target.Index, tx.Machine(id))) {
		return false
	}

	switch {
	case !task.Placed():
		job.setTask(target.Index, nil)
	case task.Operation != nil:
		tx.abandon(job, target.Index)
	default:
		return false
	}
	return true
}

// MayDrop reports whether a task whose newest placement is on the machine may be given up.
func (j *Job) MayDrop(index int, machine *Machine) bool {
	if !j.Task(index).Placed() {
		return j.Type() == structs.JobSystem && !j.Stopped && machine.Down()
	}
	return !j.Wants(index) && (machine.Lost() || (j.Stopped && machine.Down()))
}
