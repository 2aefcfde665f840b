package structs

import (
	"fmt"
	"time"
)

// TaskID names a task: one index of a job.
type TaskID struct {
	Entitlement string `json:"entitlement"`
	Job         string `json:"job"`
	Index       int    `json:"index"`
}

// String returns "ENTITLEMENT/JOB[INDEX]".
func (id TaskID) String() string {
	return fmt.Sprintf("%s/%s[%d]", id.Entitlement, id.Job, id.Index)
}

// JobID returns the id of the task's job.
func (id TaskID) JobID() JobID { return JobID{Entitlement: id.Entitlement, Name: id.Job} }

// TaskState is the state of a task's current run.
type TaskState string

// The task states.
const (
	TaskPending   TaskState = "pending"
	TaskStarting  TaskState = "starting"
	TaskRunning   TaskState = "running"
	TaskStopping  TaskState = "stopping"
	TaskSucceeded TaskState = "succeeded"
	TaskFailed    TaskState = "failed"
	TaskStopped   TaskState = "stopped"
	// TaskUnknown means that the machine is down, or that the exit code was lost.
	TaskUnknown TaskState = "unknown"
)

// TaskStatus describes a task by its current run.
type TaskStatus struct {
	Index   int       `json:"index"`
	State   TaskState `json:"state"`
	Healthy bool      `json:"healthy"`
	// ExitCode is null while the run goes on, and when it has no code.
	ExitCode *int `json:"exit_code"`
	// Version is that of the job which the task runs.
	Version int    `json:"version"`
	Machine string `json:"machine"`
	// Address is that of its machine.
	Address string         `json:"address"`
	Ports   map[string]int `json:"ports"`
	// GPUs are the numbers of the task's devices on its machine.
	GPUs []int `json:"gpus,omitempty"`
	// Borrowed says that the task runs beyond its entitlement's promise, and may have to make way.
	Borrowed bool `json:"borrowed,omitempty"`
	// Suspended says that its processes are frozen, by hand or for the sake of its machine's owner. It is then not healthy.
	Suspended bool `json:"suspended,omitempty"`
	// Canary says that the task gets the newest version before that is promoted.
	Canary bool `json:"canary,omitempty"`
	// StandIn says that the task is beyond the job's count, and serves while others are replaced.
	StandIn bool `json:"stand_in,omitempty"`

	Run RunID `json:"run,omitzero"`
	// PID is that of its main process, on its machine.
	PID       int       `json:"pid,omitempty"`
	StartedAt time.Time `json:"started_at,omitzero"`
	// FencingNumber is that of the run, once it has started.
	FencingNumber string `json:"fencing_number,omitempty"`
	// Restarts counts the runs that followed a failure, on any machine.
	Restarts int `json:"restarts"`
	// Reason says in a sentence why the task waits, is unhealthy or has ended.
	Reason string `json:"reason,omitempty"`
	// TemplateProblem says why one of its templates is out of date. The task has the last good file.
	TemplateProblem string `json:"template_problem,omitempty"`
	// RetryAt is when a task that is backing off starts again.
	RetryAt time.Time `json:"retry_at,omitzero"`
	// LastExit is how the newest run that has ended did so. It may be this run.
	LastExit *Exit `json:"last_exit,omitempty"`
	// Maintenance is set while its machine has a window.
	Maintenance *TaskMaintenance `json:"maintenance,omitempty"`
	// Operation is the stop that waits or is under way.
	Operation *Operation `json:"operation,omitempty"`
}
