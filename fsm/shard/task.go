package shard

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// Task is one index of a job. It has room for one placement, which is why an index
// never has two holders. A stored Task is never changed, only replaced.
type Task struct {
	// Version is that of its newest placement.
	Version int `codec:"version"`
	// Placement is zero while the task has no machine.
	Placement Placement  `codec:"placement,omitempty"`
	Operation *Operation `codec:"operation,omitempty"`
	// Last and BeforeLast are its two newest placements that have ended.
	Last       *Ended `codec:"last,omitempty"`
	BeforeLast *Ended `codec:"before_last,omitempty"`

	// Stranded is set from when it is given up while serving until it is next healthy.
	Stranded *Stranded `codec:"stranded,omitempty"`

	// Canary says that it gets the newest version while that is on trial.
	Canary bool `codec:"canary,omitempty"`

	// Outcome is set when a batch task needs no further run. It outlives the run.
	Outcome structs.TaskState `codec:"outcome,omitempty"`
	// Failures counts the placements in a row that failed, and RetryAt is the end of their back-off.
	Failures int       `codec:"failures,omitempty"`
	RetryAt  time.Time `codec:"retry_at,omitempty"`
	// Restarts counts the runs that followed a failure, up to the newest placement's first.
	Restarts int `codec:"restarts,omitempty"`
	// UnavailableSince is when it was last placed, told to stop or unplaced, or ceased to be available.
	UnavailableSince time.Time `codec:"unavailable_since,omitempty"`
}

// Placement is one stay of a task on one machine, whose resources it holds.
type Placement struct {
	ID      uint64 `codec:"id"`
	Machine string `codec:"machine"`
	Ports   []int  `codec:"ports,omitempty"`
	GPUs    []int  `codec:"gpus,omitempty"`
	// Volumes are the ids of the spec's volumes, and Adrift says that an operator has deleted one of them.
	Volumes []uint64 `codec:"volumes,omitempty"`
	Adrift  bool     `codec:"adrift,omitempty"`
	// Count is the job's size at the time.
	Count int `codec:"count"`
	// Borrowed says that it counts against no quota, and gives way to any task that does.
	Borrowed bool `codec:"borrowed,omitempty"`

	RestartWanted bool `codec:"restart_wanted,omitempty"`
	// Unconfirmed is set from when the machine is declared down until its agent reports the task again.
	Unconfirmed  bool      `codec:"unconfirmed,omitempty"`
	HealthySince time.Time `codec:"healthy_since,omitempty"`
	Run          Run       `codec:"run,omitempty"`

	Maintenance Maintenance `codec:"maintenance,omitempty"`
	Relocation  *Relocation `codec:"relocation,omitempty"`
}

// Run is what an agent last reported of a placement.
type Run struct {
	// Sequence is 0 until the first report.
	Sequence   uint64            `codec:"sequence"`
	Attempt    int               `codec:"attempt,omitempty"`
	Generation uint64            `codec:"generation,omitempty"`
	State      structs.TaskState `codec:"state"`
	Healthy    bool              `codec:"healthy,omitempty"`
	PID        int               `codec:"pid,omitempty"`
	StartedAt  time.Time         `codec:"started_at,omitempty"`
	Note       string            `codec:"note,omitempty"`
	Exit       *structs.Exit     `codec:"exit,omitempty"`
	Failures   int               `codec:"failures,omitempty"`
	RetryAt    time.Time         `codec:"retry_at,omitempty"`
	Unkillable bool              `codec:"unkillable,omitempty"`
	Suspended  bool              `codec:"suspended,omitempty"`

	// Stale says that a template which rolls has changed since the run started.
	Stale           bool   `codec:"stale,omitempty"`
	TemplateProblem string `codec:"template_problem,omitempty"`
}

// NextAttempt returns the lowest attempt that is not known to have started.
func (r *Run) NextAttempt() int {
	if r.StartedAt.IsZero() {
		return r.Attempt
	}
	return r.Attempt + 1
}

// Ended is a placement that is over.
type Ended struct {
	Run structs.RunID `codec:"run"`
	// Generation is 0 if the run never started.
	Generation uint64 `codec:"generation,omitempty"`
	Machine    string `codec:"machine"`
	// MachineName and MachineAddress are the machine's, which may since have left the entitlement.
	MachineName    string            `codec:"machine_name"`
	MachineAddress string            `codec:"machine_address"`
	State          structs.TaskState `codec:"state"`
	Exit           *structs.Exit     `codec:"exit,omitempty"`
	// Cause is that of the operation that ended it, if one did.
	Cause structs.Cause `codec:"cause,omitempty"`
	// PreemptedFor is the job that it made way for, if it did.
	PreemptedFor string `codec:"preempted_for,omitempty"`
	// Failed says that the task is better tried on another machine.
	Failed bool `codec:"failed,omitempty"`
	// Relocation is the wish that it ended for, if any.
	Relocation *Relocation `codec:"relocation,omitempty"`
}

// Operation is a pending stop of the task's placement.
type Operation struct {
	ID        uint64        `codec:"id"`
	Cause     structs.Cause `codec:"cause"`
	CreatedAt time.Time     `codec:"created_at"`
	// Deadline, if set, is when it overrides the budget, and For is who waits for that: an entitlement or a job.
	Deadline time.Time `codec:"deadline,omitempty"`
	For      string    `codec:"for,omitempty"`
	Approval Approval  `codec:"approval,omitempty"`
	// Started says that it has passed the gate. The agent is then told to stop the task.
	Started bool `codec:"started,omitempty"`
	// KeepsPlace says that it has started for a maintenance window, after which the task is to start in the same place.
	KeepsPlace bool `codec:"keeps_place,omitempty"`
	// Delay is set when it starts: how long the agent waits before the signal.
	Delay structs.Duration `codec:"delay,omitempty"`
}

var unplacedTask Task

// Overdue reports whether the operation may override the budget.
func (o *Operation) Overdue(now time.Time) bool {
	return o != nil && !o.Deadline.IsZero() && !now.Before(o.Deadline)
}

// PlacedAt returns about when the task's placement began.
func (t *Task) PlacedAt() time.Time { return time.UnixMicro(int64(t.Placement.ID)) }

// Placed reports whether the task holds a machine's resources.
func (t *Task) Placed() bool { return t.Placement.ID != 0 }

// Stopping reports whether the agent has been told to stop the task.
func (t *Task) Stopping() bool { return t.Operation != nil && t.Operation.Started }

// MayRun reports whether the run is of the task's placement, and is not known to have ended.
func (t *Task) MayRun(run structs.RunID) bool {
	known := &t.Placement.Run
	if !t.Placed() || run.Placement != t.Placement.ID || run.Attempt < known.Attempt {
		return false
	}
	live := []structs.TaskState{"", structs.TaskStarting, structs.TaskRunning, structs.TaskStopping}
	return run.Attempt > known.Attempt || slices.Contains(live, known.State)
}

// Healthy reports whether the task is known to be serving.
func (t *Task) Healthy() bool {
	return t.Placement.Run.Healthy && !t.Placement.Unconfirmed && !t.Stopping()
}

// AvailableAt returns when a healthy task has been so for the job's min_healthy.
func (j *Job) AvailableAt(task *Task) time.Time {
	if least := j.Newest().Spec.Update.MinHealthy; least != nil {
		return task.Placement.HealthySince.Add(least.Std())
	}
	return task.Placement.HealthySince
}

// Available reports whether a task is healthy and, if it is current, has been for the
// job's min_healthy. One that is to be replaced has nothing to prove. Were it held to a
// new, longer min_healthy, no task would be available, and none would seem worth sparing.
func (j *Job) Available(task *Task, now time.Time) bool {
	return task.Healthy() && (!j.IsCurrent(task) || !now.Before(j.AvailableAt(task)))
}

// State returns the state of the task's placement, or TaskPending if it has none or is parked.
func (t *Task) State() structs.TaskState {
	switch {
	case !t.Placed() || t.Parked():
		return structs.TaskPending
	case t.Placement.Unconfirmed:
		return structs.TaskUnknown
	case t.Stopping():
		return structs.TaskStopping
	case t.Placement.Run.Sequence == 0:
		return structs.TaskStarting
	}
	return t.Placement.Run.State
}

// NewestPlacement returns the id and machine of the task's placement, or else of its last one.
func (t *Task) NewestPlacement() (id uint64, machine string) {
	if !t.Placed() && t.Last != nil {
		return t.Last.Run.Placement, t.Last.Machine
	}
	return t.Placement.ID, t.Placement.Machine
}

type taskRow struct {
	Job   string `codec:"job"`
	Index int    `codec:"index"`
	Task  *Task  `codec:"task"`
}

var taskTable = fsm.PreparedTableOf("tasks", taskRows, loadTask)

func taskRows(e *Entitlement) iter.Seq[taskRow] {
	return func(yield func(taskRow) bool) {
		for job := range e.Jobs() {
			for index, task := range job.Tasks() {
				if !yield(taskRow{Job: job.Name, Index: index, Task: task}) {
					return
				}
			}
		}
	}
}

func loadTask(e *Entitlement, row taskRow) error {
	job, task := e.Job(row.Job), row.Task
	if job == nil || task == nil || job.Version(task.Version) == nil || row.Index < 0 || row.Index >= structs.MaxCount {
		return fmt.Errorf("task %d of job %q belongs to no version of a job", row.Index, row.Job)
	}
	job.setTask(row.Index, task)

	if task.Placed() {
		machine := e.Machine(task.Placement.Machine)
		if machine == nil {
			return fmt.Errorf("task %d of job %q is on an unknown machine", row.Index, row.Job)
		}
		if slices.ContainsFunc(task.Placement.GPUs, func(number int) bool { return number < 0 || number >= structs.MaxGPUs }) {
			return fmt.Errorf("task %d of job %q holds a GPU that no machine can have", row.Index, row.Job)
		}
		e.hold(machine, job, row.Index, task)
	}
	return nil
}
