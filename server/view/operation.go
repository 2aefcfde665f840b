package view

import (
	"cmp"
	"iter"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/gate"
	"github.com/twine/twine/structs"
)

// WaitingOperations yields those of a job's tasks from an index on, in order.
func WaitingOperations(pool *root.State, entitlement *shard.Entitlement, job *shard.Job, from int) iter.Seq[structs.WaitingOperation] {
	return func(yield func(structs.WaitingOperation) bool) {
		v := newJobView(pool, entitlement, job)
		for index, task := range job.Tasks() {
			if index < from || task.Waiting() == "" || !task.Placed() || task.Parked() {
				continue
			}

			status := v.task(index)
			waiting := structs.WaitingOperation{
				TaskID:    structs.TaskID{Entitlement: entitlement.Name, Job: job.Name, Index: index},
				Operation: *status.Operation, Machine: status.Machine,
			}
			if gate.AwaitsApproval(entitlement, job, task) {
				waiting.Controller = controllerOf(job.Newest().Spec.TaskControl)
			}
			if !yield(waiting) {
				return
			}
		}
	}
}

func controllerOf(control *structs.TaskControl) string {
	if control.Job != "" {
		return "job " + control.Job
	}
	return cmp.Or(control.URL, "command")
}

func (v *jobView) operation(task *shard.Task) *structs.Operation {
	stored := task.Operation
	shown := &structs.Operation{
		ID:        structs.OperationID(stored.ID),
		Cause:     stored.Cause,
		CreatedAt: stored.CreatedAt,
		Deadline:  stored.Deadline,
		For:       stored.For,
		Started:   stored.Started,
		StopDelay: task.StopDelay(),
	}
	if stored.Started {
		return shown
	}

	shown.BlockedBy = v.blocker(task)
	if gate.AwaitsApproval(v.entitlement, v.job, task) {
		shown.ApprovalDeadline, shown.AskAgainAt = v.entitlement.StopsBy(v.job, stored), v.job.Control.RetryAt
	}
	return shown
}

// blocker says what keeps the operation of a task from starting.
func (v *jobView) blocker(task *shard.Task) string {
	machine := v.entitlement.Machine(task.Placement.Machine)
	unhindered := gate.Obstacle(v.job, task, machine) == "" && (v.job.Stopped || v.job.CanSpare(v.job.Tally.Healthy))

	if gate.AwaitsApproval(v.entitlement, v.job, task) {
		if refusal := gate.Refusal(v.job, task); refusal != "" {
			return refusal
		}
		if unhindered {
			return "its task_control command is yet to answer"
		}
	}

	if blocker := cmp.Or(v.schedulerBlocker(task), v.drainBlocker(task)); blocker != "" {
		return blocker
	}

	moving := task.Waiting() == structs.CauseRequire && v.job.Type() != structs.JobSystem
	if moving && v.whyNoRoom(v.job.Newest()) != "" {
		return "its machine does not meet require, and no other has room (" + v.whyNoRoom(v.job.Newest()) + ")"
	}

	if unhindered && task.Waiting().Relocates() {
		return "the place that it is to move to has no room now"
	}
	if unhindered && task.Waiting() == structs.CauseUpdate && v.victims() > 0 {
		return "its replacement has no room yet: " + v.whyNoRoom(v.nextVersion(task))
	}

	blocker := gate.Blocker(v.job, task, machine)
	if task.Waiting() == structs.CauseLost && v.whyNoRoom(v.nextVersion(task)) != "" {
		blocker += " (" + v.whyNoRoom(v.nextVersion(task)) + ")"
	}
	return blocker
}
