package structs

import (
	"strconv"
	"time"
)

// The limits on a call to a controller.
const (
	// MaxControlOperations bounds each of a request's two lists of operations.
	MaxControlOperations  = 10_000
	MaxControlAnswerBytes = 1 << 20
)

// ControlRequest is what a controller is posted: all that it needs to decide on its job's stops.
type ControlRequest struct {
	// Job is "ENTITLEMENT/NAME".
	Job string `json:"job"`
	// Sequence rises with every call. One that is lower than the last comes from a leader that has been replaced.
	Sequence uint64 `json:"sequence"`
	// Count is the job's size.
	Count int `json:"count"`

	// Request has the operations that wait.
	Request []ControlOperation `json:"request"`
	// Completed has those whose tasks have exited, or been given up, since the last call that was answered.
	Completed []ControlOperation `json:"completed"`
	// AdvanceNotices has the maintenance windows that have not ended on the machines of the job's tasks, the earliest first.
	AdvanceNotices []ControlNotice `json:"advance_notices"`
	// Unhealthy has the index of each task that does not serve: starting, stopping, failing, lost or without a machine.
	// A new one counts until it has been healthy for min_healthy.
	Unhealthy []int `json:"unhealthy"`
}

// ControlOperation is one stop of one task.
type ControlOperation struct {
	// ID is what an answer approves it by.
	ID string `json:"id"`
	// Task is the task's index.
	Task  int   `json:"task"`
	Cause Cause `json:"cause"`
	// Deadline is when the task is stopped without approval.
	Deadline time.Time `json:"deadline,omitzero"`
	// Approved says that the last answer approved it, and that it waits for the budget or for room.
	Approved bool `json:"approved,omitempty"`
}

// ControlAnswer is a controller's decision. It replaces the one before.
type ControlAnswer struct {
	// Ack has the ids of the operations that may start, in the order in which they should.
	Ack []string `json:"ack,omitempty"`
	// RetryAfter is when to ask again if nothing changes, and Reason why the rest must wait.
	RetryAfter Duration `json:"retry_after,omitempty"`
	Reason     string   `json:"reason,omitempty"`
	// Notices say what tasks do about windows. Unlike the rest, each stands until it is changed.
	Notices []ControlChoice `json:"notices,omitempty"`
}

// ControlNotice is advance word of a maintenance window.
type ControlNotice struct {
	// ID is the window's, and Tasks has the indexes of those that it concerns.
	ID    string `json:"id"`
	Tasks []int  `json:"tasks"`
	// Start is when the loss begins, and Duration how long it lasts.
	Start    time.Time `json:"start"`
	Duration Duration  `json:"duration"`
	Loses    Loss      `json:"loses"`
}

// ControlChoice is what one task does about the notice with the ID.
type ControlChoice struct {
	// ID is the notice's, and Task is an index.
	ID     string            `json:"id"`
	Task   int               `json:"task"`
	Action MaintenanceAction `json:"action"`
}

// Validate refuses an answer that cannot be acted on.
func (a ControlAnswer) Validate() error {
	for _, choice := range a.Notices {
		if choice.Action != ActionMove && choice.Action != ActionStop && choice.Action != ActionStay {
			return invalid("its action for task %d is %s, and must be move, stop or stay", choice.Task, quote(string(choice.Action)))
		}
	}
	return nil
}

// OperationID returns the public form of an operation's id.
func OperationID(id uint64) string { return "op-" + strconv.FormatUint(id, 10) }
