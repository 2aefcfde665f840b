package shard

import (
	"fmt"
	"time"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// Placing puts a task on a machine.
type Placing struct {
	_struct bool `codec:",toarray"` //nolint:unused // The codec reads the tag.

	Index int
	// After is the task's newest placement when the plan was made, or 0. If that
	// placement is on a lost machine, this one replaces it.
	After   uint64
	Version int
	Machine string
	Ports   []int
	// GPUs are the numbers of the task's devices, in rising order.
	GPUs []int
}

// place commits a placement if the task still wants it and it still fits.
func (tx *txn) place(job *Job, placing Placing) bool {
	if !tx.mayPlace(job, placing) {
		return false
	}
	if job.Task(placing.Index).Placed() {
		tx.abandon(job, placing.Index)
	}

	task := *job.Task(placing.Index)
	retried := task.Last != nil && task.Last.Failed && task.Version == placing.Version
	task.Version = placing.Version
	task.Placement = Placement{
		ID: tx.newID(), Machine: placing.Machine, Ports: placing.Ports, GPUs: placing.GPUs, Count: job.Count,
	}
	task.RetryAt, task.UnavailableSince = time.Time{}, tx.step.Now
	if retried {
		task.Restarts += task.Last.Run.Attempt + 1
	} else {
		task.Restarts = 0
	}

	job.setTask(placing.Index, &task)
	tx.editMachine(placing.Machine).hold(job, placing.Index, &task)
	tx.changed(TopicAssignments, placing.Machine)
	tx.taskEvent("task.placed", job, placing.Index, placing.Machine, fmt.Sprintf("was placed at version %d", task.Version))
	return true
}

func (tx *txn) mayPlace(job *Job, placing Placing) bool {
	task, version, machine := job.Task(placing.Index), job.Version(placing.Version), tx.Machine(placing.Machine)
	newest, _ := task.NewestPlacement()

	switch {
	case version == nil || machine == nil || placing.Index >= structs.MaxCount:
		return false
	case !job.Wants(placing.Index) || task.Outcome != "" || newest != placing.After:
		return false
	case task.Placed() && (task.Operation == nil || !tx.Machine(task.Placement.Machine).Lost()):
		return false
	case job.Type() == structs.JobSystem && machine.TasksOf(job.Name) > 0:
		return false
	}

	spec := &version.Spec.TaskSpec
	return len(placing.Ports) == len(spec.Ports) && len(placing.GPUs) == spec.Resources.GPU.Devices() &&
		machine.Room.Check(spec, placing.Ports, placing.GPUs) == fit.Fits
}

// abandon gives up a placement on a machine that cannot be asked to stop it. The
// machine stops the task when it returns and finds it missing from its desired set.
func (tx *txn) abandon(job *Job, index int) {
	task := *job.Task(index)
	machine := tx.Machine(task.Placement.Machine)

	task.Placement.Run.State = structs.TaskUnknown
	task.Placement.Run.Exit = &structs.Exit{
		Cause:   structs.ExitLost,
		Message: "machine " + machine.Name + " went down",
		At:      machine.DownSince,
	}
	tx.taskEvent("task.lost", job, index, machine.ID, "was given up, because the machine is down")
	tx.unplace(job, index, &task, false)
}

// unplace ends the task's placement and frees what it held.
func (tx *txn) unplace(job *Job, index int, task *Task, failed bool) {
	placement := task.Placement
	tx.editMachine(placement.Machine).release(job, index, task)
	tx.changed(TopicAssignments, placement.Machine)
	tx.changed(TopicRoom, "")

	if index >= job.Count && job.Type() != structs.JobSystem {
		job.setTask(index, nil)
		return
	}

	task.BeforeLast = task.Last
	task.Last = &Ended{
		Run:     structs.RunID{Placement: placement.ID, Attempt: placement.Run.Attempt},
		Machine: placement.Machine,
		State:   placement.Run.State,
		Exit:    placement.Run.Exit,
		Failed:  failed,
	}
	task.Placement, task.Operation, task.UnavailableSince = Placement{}, nil, tx.step.Now
	job.setTask(index, task)
}

// replaceTask stores a change to a task that stays placed, and keeps its health's clocks.
func (tx *txn) replaceTask(job *Job, index int, task *Task) {
	old := job.Task(index)
	switch {
	case task.Healthy() && (!old.Healthy() || old.Placement.Run.Attempt != task.Placement.Run.Attempt):
		task.Placement.HealthySince = tx.step.Now
	case !task.Healthy():
		task.Placement.HealthySince = time.Time{}
	}

	// Only a task that had become available starts a new deadline, so one that flaps still meets its first.
	if job.Available(old, tx.step.Now) && !job.Available(task, tx.step.Now) {
		task.UnavailableSince = tx.step.Now
	}

	job.setTask(index, task)
	tx.changed(TopicMachine, task.Placement.Machine)
}
