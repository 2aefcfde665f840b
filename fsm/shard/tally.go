package shard

import "github.com/twine/twine/structs"

// Tally counts a job's tasks. It changes with them, so reading it costs nothing.
type Tally struct {
	// Known counts the tasks that have ever been placed, have moved in, or are canaries.
	Known       int
	Placed      int
	Running     int
	Healthy     int
	Unconfirmed int
	Succeeded   int
	Failed      int
	Borrowed    int
	Suspended   int
	// Preempted counts the tasks that have an operation with that cause.
	Preempted int
	// Drained counts those that are stopping for a drain.
	Drained int
}

func (t *Tally) count(task *Task, sign int) {
	if task == nil {
		return
	}

	add := func(counter *int, counts bool) {
		if counts {
			*counter += sign
		}
	}
	add(&t.Known, true)
	add(&t.Placed, task.Placed())
	add(&t.Running, task.State() == structs.TaskRunning)
	add(&t.Healthy, task.Healthy())
	add(&t.Unconfirmed, task.Placement.Unconfirmed)
	add(&t.Succeeded, task.Outcome == structs.TaskSucceeded)
	add(&t.Failed, task.Outcome == structs.TaskFailed)
	add(&t.Borrowed, task.Placement.Borrowed)
	add(&t.Suspended, task.State() == structs.TaskRunning && task.Placement.Run.Suspended)
	add(&t.Preempted, task.Operation != nil && task.Operation.Cause == structs.CausePreempt)
	add(&t.Drained, task.Evacuating())
}

// Size returns the number of tasks that the job's budget is measured against. A
// system task cannot move, so one on a down machine is left out: otherwise a single
// dead machine would block the job's rollouts for good.
func (j *Job) Size() int {
	if j.Type() == structs.JobSystem {
		return j.Tally.Known - j.Tally.Unconfirmed
	}
	return j.Count
}

// MaxUnavailable returns the job's disruption budget in tasks. A job that leaves
// that to its controller has one, for the stops that are made without approval.
func (j *Job) MaxUnavailable() int {
	return max(1, j.Newest().Spec.Disruption.MaxUnavailable.Of(j.Size()))
}

// CanSpare reports whether the budget allows stopping one of so many available
// tasks. Surplus tasks count as available, so a scale-down never takes the only
// healthy ones.
func (j *Job) CanSpare(available int) bool {
	if j.Move != nil && j.Type() != structs.JobBatch {
		// Only the giver spends the budget, so the count that it has of the taker's tasks is never spent twice.
		return j.Move.Joined && available+j.Move.Available-1 >= j.Count-j.MaxUnavailable()
	}
	return j.Type() == structs.JobBatch || available-1 >= j.Size()-j.MaxUnavailable()
}
