package shard

import (
	"fmt"
	"time"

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
	// Borrowed puts the task beyond its quotas.
	Borrowed bool
}

// place commits a placement that has been admitted.
func (tx *txn) place(job *Job, placing Placing) {
	if job.Task(placing.Index).Placed() {
		tx.abandon(job, placing.Index)
	}

	task := *job.Task(placing.Index)
	retried := task.Last != nil && task.Last.Failed && task.Version == placing.Version
	task.Version = placing.Version
	task.Placement = Placement{
		ID: tx.newID(), Machine: placing.Machine, Ports: placing.Ports, GPUs: placing.GPUs, Count: job.Count, Borrowed: placing.Borrowed,
	}
	task.Placement.Volumes = tx.attach(job, placing)
	task.RetryAt, task.UnavailableSince = time.Time{}, tx.step.Now
	if retried {
		task.Restarts += task.Last.Run.Attempt + 1
	} else {
		task.Restarts = 0
	}

	job.setTask(placing.Index, &task)
	tx.hold(tx.editMachine(placing.Machine), job, placing.Index, &task)
	tx.ownerChanged(TopicAssignments, placing.Machine)
	if tx.Promised() && !placing.Borrowed && !job.Opportunistic() && tx.Machine(placing.Machine).Loan {
		tx.ownerChanged(TopicHandoff, placing.Machine)
	}
	tx.taskEvent("task.placed", job, placing.Index, placing.Machine, fmt.Sprintf("was placed at version %d", task.Version))
}

// abandon gives up a placement on a machine that cannot be asked to stop it. The
// machine stops the task when it returns and finds it missing from its desired set.
func (tx *txn) abandon(job *Job, index int) {
	task := *job.Task(index)
	machine := tx.Machine(task.Placement.Machine)

	if task.Waiting() != "" && tx.Consent(job, &task, task.Waiting(), tx.step.Now) == Overruled {
		tx.forcedEvent(job, index, &task, Overruled, false)
	}

	job.strand(&task, machine)
	task.Placement.Run.State = structs.TaskUnknown
	task.Placement.Run.Exit = &structs.Exit{
		Cause:   structs.ExitLost,
		Message: "machine " + machine.Name + " went down",
		Time:    machine.DownSince,
	}
	tx.taskEvent("task.lost", job, index, machine.ID, "was given up, because the machine is down")
	tx.unplace(job, index, &task, false)
}

// unplace ends the task's placement and frees what it held.
func (tx *txn) unplace(job *Job, index int, task *Task, failed bool) {
	placement, machine := task.Placement, tx.editMachine(task.Placement.Machine)
	tx.vacate(machine, job, index, task)
	if job.Task(index).Healthy() {
		job.noteLoss(false)
	}
	if task.Operation != nil && !task.Parked() {
		job.noteCompletion(index, task.Operation)
	}
	tx.ownerChanged(TopicAssignments, placement.Machine)
	tx.ownerChanged(TopicRoom, "")
	if machine.Vacating() {
		tx.standingChanged(machine)
		tx.ownerChanged(TopicHandoff, machine.ID)
	}
	if len(placement.Volumes) > 0 {
		tx.changed(TopicVolume, job.Name)
		defer tx.forgetUnmade(job.Name, index)
	}

	if system := job.Type() == structs.JobSystem; (system && machine.Departing()) || (!system && index >= job.Count) {
		job.setTask(index, nil)
		return
	}

	task.BeforeLast = task.Last
	task.Last = &Ended{
		Run:            structs.RunID{Placement: placement.ID, Attempt: placement.Run.Attempt},
		Machine:        placement.Machine,
		MachineName:    machine.Name,
		MachineAddress: machine.Address,
		State:          placement.Run.State,
		Exit:           placement.Run.Exit,
		Failed:         failed,

		Generation: placement.Run.Generation,
	}
	if task.Operation != nil {
		if task.Last.Cause = task.Operation.Cause; task.Last.Cause == structs.CausePreempt {
			task.Last.PreemptedFor = task.Operation.For
		}
		if wish := placement.Relocation; wish != nil && wish.Cause == task.Last.Cause {
			task.Last.Relocation = wish
		}
	}
	task.Placement, task.Operation, task.UnavailableSince = Placement{}, nil, tx.step.Now
	job.setTask(index, task)
}

// replaceTask stores a change to a task that stays placed, and keeps its health's clocks.
func (tx *txn) replaceTask(job *Job, index int, task *Task) {
	old := job.Task(index)
	switch {
	case task.Healthy() && (!old.Healthy() || old.Placement.Run.Attempt != task.Placement.Run.Attempt):
		task.Placement.HealthySince, task.Stranded = tx.step.Now, nil
	case !task.Healthy():
		task.Placement.HealthySince = time.Time{}
	}

	if old.Healthy() && (!task.Healthy() || old.Placement.Run.Attempt != task.Placement.Run.Attempt) {
		job.noteLoss(task.Stopping() && job.Stands(task.Operation))
	}

	// Only a task that had become available starts a new deadline, so one that flaps still meets its first.
	if job.Available(old, tx.step.Now) && !job.Available(task, tx.step.Now) {
		task.UnavailableSince = tx.step.Now
	}

	job.setTask(index, task)
	tx.ownerChanged(TopicMachine, task.Placement.Machine)
}
