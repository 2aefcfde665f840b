package shard

import (
	"fmt"
	"time"

	"github.com/twine/twine/structs"
)

// Draining reports whether the tasks that hold the machine are to leave. Once they have, it is given back like any that is idle.
func (m *Machine) Draining() bool { return m.Unavailable.Drain() }

// LeavesForProfile reports whether the machine is to take another profile, or has failed to take one.
func (m *Machine) LeavesForProfile() bool {
	_, found := m.Unavailable.From(structs.SourceProfile)
	return found
}

// NeedNotSpare reports whether a task has no work to finish and no service to keep up, and may be waiting for a switch that has failed.
func (m *Machine) NeedNotSpare(task *Task) bool {
	return m.LeavesForProfile() && task.Placement.Run.StartedAt.IsZero() && !task.Healthy()
}

// DrainCause returns why the tasks of a machine that is evacuated are stopped.
func (m *Machine) DrainCause() structs.Cause {
	if len(m.Unavailable) == 1 && m.LeavesForProfile() {
		return structs.CauseProfile
	}
	return structs.CauseDrain
}

// Reshaping reports whether the machine is being emptied only to take another profile, and then comes back.
func (m *Machine) Reshaping() bool { return len(m.Unavailable) == 1 && m.Unavailable[0].Returns }

// WrittenOff reports whether the machine is lost and is being removed, so that no task waits for its return.
func (m *Machine) WrittenOff() bool { return m.Lost() && m.Unavailable.Removal() }

// releaseDeadline returns when a system task that was asked to leave at since no longer needs
// its controller's approval. That is the zero time if nobody waits for the machine.
func (m *Machine) releaseDeadline(since time.Time) time.Time {
	deadline := m.Unavailable.Deadline()
	if recalled := since.Add(m.Grace.Std()); m.Recalled() && (deadline.IsZero() || recalled.Before(deadline)) {
		return recalled
	}
	return deadline
}

// retimeDrain gives the operations that wait for a machine's drain or release their present deadline.
func (tx *txn) retimeDrain(machine *Machine) {
	for _, ref := range machine.Tasks {
		task := *tx.JobOf(ref).Task(ref.Index)
		deadline := machine.Unavailable.Deadline()
		if task.Waiting() == structs.CauseRelease {
			deadline = machine.releaseDeadline(task.Operation.CreatedAt)
		} else if task.Waiting() != structs.CauseDrain {
			continue
		}
		if task.Operation.Deadline.Equal(deadline) {
			continue
		}

		retimed := *task.Operation
		retimed.Deadline, task.Operation = deadline, &retimed
		tx.open.of(ref.Entitlement).editJob(ref.Job).setTask(ref.Index, &task)
	}
}

// forcedDrainEvent tells of a stop that the budget allows, and that has not waited for room or for a batch task's end.
func (tx *txn) forcedDrainEvent(job *Job, index int, machine *Machine) {
	id := structs.TaskID{Entitlement: tx.Name, Job: job.Name, Index: index}
	message := fmt.Sprintf("task %s on %s is stopped at the deadline of its drain", id, machine.Name)
	if operation := job.Task(index).Operation; operation.Cause == structs.CauseMaintenance {
		message = fmt.Sprintf("task %s on %s is stopped at the start of maintenance %s", id, machine.Name, operation.For)
	}
	tx.event(structs.Event{Type: "task.forced", Job: job.Name, Index: &index, Machine: machine.Name, Message: message})
}
