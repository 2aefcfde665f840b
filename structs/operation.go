package structs

import "time"

// Cause says why a task is to be stopped.
type Cause string

// The causes of an operation.
const (
	CauseUpdate    Cause = "update"
	CauseRestart   Cause = "restart"
	CauseScaleDown Cause = "scale_down"
	// CauseStop comes from stopping or deleting the job. It skips the budget.
	CauseStop Cause = "stop"
	// CauseFailure moves a task that keeps failing on its machine.
	CauseFailure Cause = "failure"
	// CauseRequire takes a task off a machine that no longer meets its job's require.
	CauseRequire Cause = "require"
	// CauseLost replaces a task whose machine is down.
	CauseLost Cause = "lost"
)

// Operation is one pending stop of one task. It passes the gate before it happens.
type Operation struct {
	ID        string    `json:"id"`
	Cause     Cause     `json:"cause"`
	CreatedAt time.Time `json:"created_at"`
	// Deadline, if set, is when a stop that still waits overrides the budget.
	Deadline time.Time `json:"deadline,omitzero"`
	// Started says that the operation has passed the gate.
	Started bool `json:"started"`
	// BlockedBy says what holds an operation that has not started.
	BlockedBy string `json:"blocked_by,omitempty"`
}
