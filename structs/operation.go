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
	// CauseVolume stops a task whose volume an operator has deleted.
	CauseVolume Cause = "volume"
	// CauseLost replaces a task whose machine is down.
	CauseLost Cause = "lost"
	// CauseRecall takes a task off a machine that another entitlement needs.
	CauseRecall Cause = "recall"
	// CauseQuota stops a task that is beyond its entitlement's quotas or datacenters, since they changed.
	CauseQuota Cause = "quota"
	// CausePreempt makes room for a more important task.
	CausePreempt Cause = "preempt"
	// CauseGang stops a task of a batch gang whose other tasks have lost their room.
	CauseGang Cause = "gang"
	// CauseMove stops a task that is to start in another entitlement.
	CauseMove Cause = "move"
	// CauseDrain takes a task off a machine that is being drained.
	CauseDrain Cause = "drain"
	// CauseMaintenance takes a task off a machine before a window, or stops it there for the window.
	CauseMaintenance Cause = "maintenance"
	// CauseProfile takes a task off a machine that is to take another host profile, or has failed to.
	CauseProfile Cause = "profile"
	// CauseRebalance moves a task to a machine that the rebalancer has chosen.
	CauseRebalance Cause = "rebalance"
	// CausePower moves a task out of a power domain that is being capped.
	CausePower Cause = "power"
	// CauseOverload stops a task in a power domain that capping does not bring under its limit.
	CauseOverload Cause = "overload"
	// CauseEvict kills an opportunistic task. It skips the budget and the controller.
	CauseEvict Cause = "evict"
	// CauseRelease stops a system task on a machine that leaves its entitlement. It skips the budget.
	CauseRelease Cause = "release"
)

// Rolls reports whether an operation with the cause is a step of a rollout, and so waits while that is halted.
func (c Cause) Rolls() bool { return c == CauseUpdate || c == CauseRestart || c == CauseMove }

// Overrides reports whether an operation with the cause may have a deadline, past which it overrides the budget.
func (c Cause) Overrides() bool {
	return c == CauseRecall || c == CauseQuota || c == CausePreempt || c == CauseOverload || c.Drains()
}

// Relocates reports whether the cause is that the task would be better elsewhere, so that it stops only if it has room there.
func (c Cause) Relocates() bool { return c == CauseRebalance || c == CausePower }

// Drains reports whether the cause is that the task's machine goes out of service.
func (c Cause) Drains() bool { return c.Evacuates() || c == CauseMaintenance }

// Evacuates reports whether the cause is that all tasks must leave the machine.
func (c Cause) Evacuates() bool { return c == CauseDrain || c == CauseProfile }

// Operation is one pending stop of one task. It passes the gate before it happens.
type Operation struct {
	// ID is "op-N".
	ID        string    `json:"id"`
	Cause     Cause     `json:"cause"`
	CreatedAt time.Time `json:"created_at"`
	// Deadline, if set, is when a stop that still waits overrides the budget.
	Deadline time.Time `json:"deadline,omitzero"`
	// For is the entitlement, job or maintenance window that waits for the task to make way.
	For string `json:"for,omitempty"`
	// Started says that the operation has passed the gate.
	Started bool `json:"started"`
	// StopDelay is the wait from then until the task's signal, if it has ever been healthy.
	StopDelay Duration `json:"stop_delay,omitempty"`
	// ApprovalDeadline is set while a controller holds it. It is when the controller is overruled,
	// and AskAgainAt when that has asked to be called again, if that is far off.
	ApprovalDeadline time.Time `json:"approval_deadline,omitzero"`
	AskAgainAt       time.Time `json:"ask_again_at,omitzero"`
	// BlockedBy says what holds an operation that has not started.
	BlockedBy string `json:"blocked_by,omitempty"`
}

// WaitingOperation is one that has not passed the gate, with its task.
type WaitingOperation struct {
	TaskID
	Operation
	Machine string `json:"machine"`
	// Controller names the job's controller, while it is that which has not approved: "command", "job NAME" or a URL.
	Controller string `json:"controller,omitempty"`
}
