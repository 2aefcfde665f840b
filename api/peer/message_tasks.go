package peer

import (
	"time"

	"github.com/twine/twine/structs"
)

// Desired is all that a machine is to run for its owner, or for the fleet jobs. The
// first of each on a stream reflects every write that was committed before the stream opened.
type Desired struct {
	Machine string `codec:"machine"`
	// Fleet marks the set of the fleet jobs. Its stamps are compared only with each other.
	Fleet bool  `codec:"fleet,omitempty"`
	Stamp Stamp `codec:"stamp"`
	// Returns counts the times that the machine came back after being declared
	// down. When it changes the servers have forgotten the tasks' health, so the
	// agent reports every placement again, with a new sequence.
	Returns     uint64       `codec:"returns"`
	Assignments []Assignment `codec:"assignments"`
	// Specs holds the assignments' specs. On the wire it leaves out those that
	// the stream's previous Desired of its kind used, or that have been sent ahead since.
	Specs map[structs.SpecHash]*structs.TaskSpec `codec:"specs"`
	// Profile, in the owner's set, must be in force before its tasks start. Nil leaves the machine as it is.
	Profile *ProfileTarget `codec:"profile,omitempty"`
	// Volumes are all that the machine holds, with or without their tasks.
	Volumes []Volume `codec:"volumes,omitempty"`
	// Secrets is filled in by the agent, from what was sent ahead. It is never stored.
	Secrets map[SecretID][]byte `codec:"-" json:"-"`
}

// Assignment is one placement of a task. Only Stop, StopDelay, Evict, Suspend, Sequence and NextAttempt ever change.
type Assignment struct {
	Task structs.TaskID `codec:"task"`
	// Placement is unique in the entitlement, and rises with time.
	Placement uint64           `codec:"placement"`
	Spec      structs.SpecHash `codec:"spec"`
	// Ports are the numbers of the spec's ports, in its order.
	Ports []int `codec:"ports,omitempty"`
	// GPUs are the numbers of the task's devices.
	GPUs []int `codec:"gpus,omitempty"`
	// Volumes are the ids of the spec's volumes, in its order.
	Volumes []uint64 `codec:"volumes,omitempty"`
	// Count is the job's size when the task was placed.
	Count int `codec:"count"`
	// APIKey is the PlacementKey of a task with an API identity. It is a secret.
	APIKey []byte `codec:"api_key,omitempty"`
	// Batch says that the task runs once. The servers decide on retries.
	Batch bool `codec:"batch,omitempty"`
	// Stop asks the agent to end the placement and send a Final report. A
	// placement that is missing from the set is stopped too, but not reported.
	Stop bool `codec:"stop,omitempty"`
	// StopDelay is how long a run that clients may know of goes on after Stop.
	StopDelay structs.Duration `codec:"stop_delay,omitempty"`
	// Evict makes a Stop a kill.
	Evict bool `codec:"evict,omitempty"`
	// Suspend asks for the run to be frozen, and for no other to start.
	Suspend bool `codec:"suspend,omitempty"`
	// Sequence is that of the newest report that the servers had when they sent the set.
	Sequence uint64 `codec:"sequence,omitempty"`
	// NextAttempt is above every attempt that the servers know to have started, so that
	// an agent that has lost its records does not use a run's id again.
	NextAttempt int `codec:"next_attempt,omitempty"`
}

// MaxReports bounds the reports in one message.
const MaxReports = 200

// Reports carries the state of placements. An agent repeats a report until it is acknowledged.
type Reports struct {
	Machine string   `codec:"machine"`
	Reports []Report `codec:"reports"`
	// Fleet says that the placements are of the fleet jobs' set.
	Fleet bool `codec:"fleet,omitempty"`
}

// Report is the whole state of one placement, so only the newest one matters.
type Report struct {
	Task structs.TaskID `codec:"task"`
	Run  structs.RunID  `codec:"run"`
	// Generation is the cluster's when the run started, which leads its fencing number.
	Generation uint64 `codec:"generation,omitempty"`
	// Sequence rises with each change to the placement, also across agent
	// restarts. The servers ignore a report that is not newer than theirs.
	Sequence uint64 `codec:"sequence"`

	// State is the run's, and never TaskPending. While a restart backs off, the
	// run is still the one that ended.
	State     structs.TaskState `codec:"state"`
	Healthy   bool              `codec:"healthy,omitempty"`
	PID       int               `codec:"pid,omitempty"`
	StartedAt time.Time         `codec:"started_at,omitempty"`
	// Note says why the run has not started, is unhealthy or has not stopped.
	Note string `codec:"note,omitempty"`

	// Exit is the end of the placement's newest run that has ended: this one or the one before.
	Exit *structs.Exit `codec:"exit,omitempty"`
	// Failures counts the runs in a row that ended unasked. A run that lasts resets it.
	Failures int       `codec:"failures,omitempty"`
	RetryAt  time.Time `codec:"retry_at,omitempty"`
	// Unkillable says that a process has outlived SIGKILL.
	Unkillable bool `codec:"unkillable,omitempty"`
	// Suspended says that the run is frozen, and the Note why.
	Suspended bool `codec:"suspended,omitempty"`
	// Stale says that a template which rolls has changed since the run started, and TemplateProblem why one has not.
	Stale           bool   `codec:"stale,omitempty"`
	TemplateProblem string `codec:"template_problem,omitempty"`
	// Final says that no process is left and none will start: the placement was
	// stopped, or its batch run has ended.
	Final bool `codec:"final,omitempty"`
}

// Acks lists the reports that the servers have committed, or have no use for.
type Acks struct {
	Machine string `codec:"machine"`
	Acks    []Ack  `codec:"acks"`
	// Fleet is that of the Reports.
	Fleet bool `codec:"fleet,omitempty"`
}

// Ack acknowledges a placement's reports up to Sequence.
type Ack struct {
	Task      structs.TaskID `codec:"task"`
	Placement uint64         `codec:"placement"`
	Sequence  uint64         `codec:"sequence"`
}
