package shard

import (
	"cmp"
	"slices"
	"time"

	"github.com/twine/twine/structs"
)

// ApprovalLasts is how long an approval may wait for the budget or for room before it lapses.
const ApprovalLasts = 30 * time.Second

// maxControllerChain bounds the search for a controller that its own job controls.
const maxControllerChain = 8

// Control is what the shard keeps of a job's dealings with its controller.
type Control struct {
	// FirstCall is the first of the sequence numbers that were last reserved, and Answered that of the newest answer.
	FirstCall uint64 `codec:"first_call,omitempty"`
	Answered  uint64 `codec:"answered,omitempty"`
	// Losses counts the times that a task ceased to serve, and Upsets those that the controller had not approved. A new spec
	// counts as both. An answer is stale after any loss that its call did not show, and an approval lapses with any upset.
	Losses uint64 `codec:"losses,omitempty"`
	Upsets uint64 `codec:"upsets,omitempty"`

	// Reason is the controller's for its refusals or, if Failed, why it gave no answer. RetryAt is when it asked to be called again.
	Reason  string    `codec:"reason,omitempty"`
	Failed  bool      `codec:"failed,omitempty"`
	RetryAt time.Time `codec:"retry_at,omitempty"`

	// Completed are the operations that it has yet to be told of. Completions counts all that there have been.
	Completed   []Completion `codec:"completed,omitempty"`
	Completions uint64       `codec:"completions,omitempty"`
}

// Completion is an operation whose task has exited or been given up.
type Completion struct {
	_struct bool `codec:",toarray"` //nolint:unused // The codec reads the tag.

	ID    uint64
	Index int
	Cause structs.Cause
}

// Approval is how an operation stands with the controller.
type Approval struct {
	// Until is when it lapses, and Upsets the job's when it was given. Turn is its place in the answer.
	Until  time.Time `codec:"until,omitempty"`
	Upsets uint64    `codec:"upsets,omitempty"`
	Turn   int       `codec:"turn,omitempty"`
	// Reason is that of a command in the task, for its refusal.
	Reason string `codec:"reason,omitempty"`
	// Alerted says that max_delay has passed, and Overruled why the controller has no more say.
	Alerted   bool   `codec:"alerted,omitempty"`
	Overruled string `codec:"overruled,omitempty"`
}

// Consent says whether a job's controller lets an operation start.
type Consent int

// The kinds of consent.
const (
	// Unasked is for a task that no controller speaks for.
	Unasked Consent = iota
	Withheld
	Approved
	// Overruled is for an operation that a deadline or an operator has taken out of the controller's hands.
	Overruled
)

// Controller returns the task_control that governs a job, or nil. Where jobs control each other in a ring, none does:
// a controller never gates its own replacement.
func (e *Entitlement) Controller(job *Job) *structs.TaskControl {
	control := job.Newest().Spec.TaskControl
	for next, steps := control, 0; next != nil && next.Job != "" && steps < maxControllerChain; steps++ {
		other := e.Job(next.Job)
		if other == nil {
			break
		}
		if other.Name == job.Name {
			return nil
		}
		next = other.Newest().Spec.TaskControl
	}
	return control
}

// Consent says how the operation with the cause stands, which the task may be yet to get.
func (e *Entitlement) Consent(job *Job, task *Task, cause structs.Cause, now time.Time) Consent {
	control, operation := e.Controller(job), task.Operation
	switch {
	case control == nil || cause == structs.CauseEvict || (!control.Remote() && !task.Answers()):
		return Unasked
	case cause == "" || task.Waiting() != cause:
		return Withheld
	case job.Stands(operation) && now.Before(operation.Approval.Until):
		return Approved
	case operation.Approval.Overruled != "" || operation.Overdue(now):
		return Overruled
	}
	return Withheld
}

// Answers reports whether a command could be run in the task.
func (t *Task) Answers() bool {
	return t.Placement.Run.State == structs.TaskRunning && !t.Placement.Unconfirmed
}

// Stands reports whether the operation has been approved, and nothing has happened since that the controller did not expect.
func (j *Job) Stands(operation *Operation) bool {
	return !operation.Approval.Until.IsZero() && operation.Approval.Upsets == j.Control.Upsets
}

// SkipsBudget reports whether an operation with the consent needs no budget, since the job leaves that to its controller.
func (j *Job) SkipsBudget(consent Consent) bool {
	return consent == Approved && j.Move == nil && j.Newest().Spec.Disruption.MaxUnavailable == structs.Budget{}
}

// Patience returns when a waiting operation has been refused for the job's max_delay, and when the controller is
// overruled. For what a user's command brought about, the wait begins anew with each rollout.
func (e *Entitlement) Patience(job *Job, operation *Operation) (maxDelay, overrule time.Time) {
	control, since := job.Newest().Spec.TaskControl, operation.CreatedAt
	if operation.Cause.Rolls() {
		since = slices.MaxFunc([]time.Time{since, job.Rollout.StartedAt, job.Rollout.PreparedAt}, time.Time.Compare)
	}

	ceiling := min(*e.Spec.MaxDelay, *e.Owner.Spec.MaxDelay)
	maxDelay = since.Add(min(control.MaxDelay, ceiling).Std())
	if control.OnDeadline == structs.OnDeadlineAlert {
		return maxDelay, since.Add(ceiling.Std())
	}
	return maxDelay, maxDelay
}

// StopsBy returns when a waiting operation ceases to need approval.
func (e *Entitlement) StopsBy(job *Job, operation *Operation) time.Time {
	if _, at := e.Patience(job, operation); operation.Deadline.IsZero() || at.Before(operation.Deadline) {
		return at
	}
	return operation.Deadline
}

// noteLoss counts a task that has ceased to serve. The job must be the caller's own copy.
func (j *Job) noteLoss(approved bool) {
	if j.Newest().Spec.TaskControl != nil {
		if j.Control.Losses++; !approved {
			j.Control.Upsets++
		}
	}
}

// noteCompletion keeps an operation for the next call. The job must be the caller's own copy.
func (j *Job) noteCompletion(index int, operation *Operation) {
	if control := &j.Control; j.Newest().Spec.TaskControl.Remote() {
		control.Completed = append(control.Completed, Completion{ID: operation.ID, Index: index, Cause: operation.Cause})
		control.Completed = control.Completed[max(0, len(control.Completed)-structs.MaxControlOperations):]
		control.Completions++
	}
}

// Withholds reports whether a task that is placed on a machine which does not answer may not be given up yet.
func (e *Entitlement) Withholds(job *Job, task *Task, now time.Time) bool {
	if job.Leased(task, e.Machine(task.Placement.Machine)) {
		return true
	}
	return task.Placed() && !task.Stopping() && e.Consent(job, task, cmp.Or(task.Waiting(), structs.CauseLost), now) == Withheld
}
