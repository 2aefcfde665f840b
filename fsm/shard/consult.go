package shard

import (
	"fmt"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// CallsReserved is how many sequence numbers one reservation gives a leader.
const CallsReserved = 10_000

// Consult records what has come of asking controllers. It stops no task: the scheduler starts what has been approved.
type Consult struct {
	Jobs []Consultation `codec:"jobs"`
}

// Consultation is the news of one job. It is skipped if that has been deleted, or has no controller any more.
type Consultation struct {
	Job structs.JobID `codec:"job"`
	ID  uint64        `codec:"id"`

	// Reserve sets sequence numbers aside, above all that any leader may have used.
	Reserve bool     `codec:"reserve,omitempty"`
	Answer  *Answer  `codec:"answer,omitempty"`
	Replies []Reply  `codec:"replies,omitempty"`
	Overdue []Ticket `codec:"overdue,omitempty"`

	Choices []Choosing `codec:"choices,omitempty"`
}

// Ticket names a task's waiting operation.
type Ticket struct {
	_struct bool `codec:",toarray"` //nolint:unused // The codec reads the tag.

	Index     int
	Operation uint64
}

// Answer is the outcome of one call to a remote controller. It replaces all earlier approvals.
type Answer struct {
	// Sequence, Losses and Completions are as they were for the call.
	Sequence    uint64 `codec:"sequence"`
	Losses      uint64 `codec:"losses"`
	Completions uint64 `codec:"completions"`

	Ack        []Ticket         `codec:"ack,omitempty"`
	Reason     string           `codec:"reason,omitempty"`
	Failed     bool             `codec:"failed,omitempty"`
	RetryAfter structs.Duration `codec:"retry_after,omitempty"`
}

// Reply is the outcome of one run of a command in a task. Upsets is the job's when that began.
type Reply struct {
	Ticket   Ticket `codec:"ticket"`
	Upsets   uint64 `codec:"upsets"`
	Approved bool   `codec:"approved,omitempty"`
	Reason   string `codec:"reason,omitempty"`
}

// Kind implements fsm.Command.
func (*Consult) Kind() string { return "job.consult" }

// Apply implements fsm.Command.
func (c *Consult) Apply(step *fsm.Step, s *State) (any, error) {
	open := begin(step, s)
	for _, news := range c.Jobs {
		if _, job := s.Job(news.Job); job == nil || job.ID != news.ID || job.Newest().Spec.TaskControl == nil {
			continue
		}

		tx := open.of(news.Job.Entitlement)
		job := tx.editJob(news.Job.Name)
		if news.Reserve {
			job.Control.FirstCall = tx.newID()
			tx.LastID += CallsReserved
		}
		if news.Answer != nil && news.Answer.Sequence > job.Control.Answered {
			tx.recordAnswer(job, news.Answer)
		}
		for _, choosing := range news.Choices {
			tx.choose(job, choosing)
		}
		for _, reply := range news.Replies {
			tx.recordReply(job, reply)
		}
		for _, ticket := range news.Overdue {
			job.editOperation(ticket, func(operation *Operation) { tx.expire(job, ticket.Index, operation) })
		}
	}
	return nil, nil
}

// editOperation changes a copy of the ticket's operation, if that still waits. The job must be the caller's own copy.
func (j *Job) editOperation(ticket Ticket, edit func(*Operation)) {
	if task := *j.Task(ticket.Index); task.Waiting() != "" && task.Operation.ID == ticket.Operation {
		operation := *task.Operation
		edit(&operation)
		task.Operation = &operation
		j.setTask(ticket.Index, &task)
	}
}

func (tx *txn) recordAnswer(job *Job, answer *Answer) {
	control := &job.Control
	if answer.Failed && !control.Failed {
		tx.jobEvent("controller.failed", job, "gets no answer from its controller: "+answer.Reason)
	}

	control.Answered, control.Reason, control.Failed, control.RetryAt = answer.Sequence, answer.Reason, answer.Failed, time.Time{}
	if answer.RetryAfter > 0 {
		control.RetryAt = tx.step.Now.Add(answer.RetryAfter.Std())
	}
	if untold := control.Completions - answer.Completions; !answer.Failed && untold < uint64(len(control.Completed)) {
		control.Completed = control.Completed[len(control.Completed)-int(untold):]
	}

	// Counting an upset ends every earlier approval at once.
	fresh := answer.Losses == control.Losses
	control.Upsets++
	for turn, ticket := range answer.Ack {
		if fresh {
			job.editOperation(ticket, func(operation *Operation) { tx.approve(job, operation, turn) })
		}
	}
}

func (tx *txn) recordReply(job *Job, reply Reply) {
	job.editOperation(reply.Ticket, func(operation *Operation) {
		operation.Approval.Until, operation.Approval.Reason = time.Time{}, reply.Reason
		if reply.Approved && reply.Upsets == job.Control.Upsets {
			tx.approve(job, operation, 0)
		}
	})
}

func (tx *txn) approve(job *Job, operation *Operation, turn int) {
	approval := &operation.Approval
	approval.Until, approval.Upsets, approval.Turn = tx.step.Now.Add(ApprovalLasts), job.Control.Upsets, turn
}

// expire does what the time that an operation has waited calls for.
func (tx *txn) expire(job *Job, index int, operation *Operation) {
	switch maxDelay, overrule := tx.Patience(job, operation); {
	case operation.Approval.Overruled != "":
	case !tx.step.Now.Before(overrule):
		operation.Approval.Overruled = "past max_delay"
	case !tx.step.Now.Before(maxDelay) && !operation.Approval.Alerted:
		operation.Approval.Alerted = true
		tx.taskEvent("controller.overdue", job, index, job.Task(index).Placement.Machine,
			fmt.Sprintf("has waited for approval of its %s for longer than max_delay", operation.Cause))
	}
}

// ForceJob overrules the controller for the operations that wait, of the tasks with the indexes or of all.
// It answers with a structs.JobChange.
type ForceJob struct {
	Job        structs.JobID `codec:"job"`
	Indexes    []int         `codec:"indexes,omitempty"`
	OverBudget bool          `codec:"over_budget,omitempty"`
}

// Kind implements fsm.Command.
func (*ForceJob) Kind() string { return "job.force" }

// Apply implements fsm.Command.
func (c *ForceJob) Apply(step *fsm.Step, s *State) (any, error) {
	return writeJob(step, s, c.Job, func(tx *txn, job *Job) (any, error) {
		tickets, err := c.waiting(job)
		if err != nil {
			return nil, err
		}

		for _, ticket := range tickets {
			job.editOperation(ticket, func(operation *Operation) {
				if operation.Approval.Overruled = "by an operator"; c.OverBudget {
					operation.Deadline = step.Now
				}
			})
		}
		tx.jobEvent("job.forced", job, fmt.Sprintf("had %d of its stops forced by an operator", len(tickets)))

		return structs.JobChange{
			JobID: c.Job, Outcome: structs.OutcomeUpdated, Version: job.Newest().Number, Count: job.Size(), Revision: job.Rollout.Revision,
		}, nil
	})
}

func (c *ForceJob) waiting(job *Job) (tickets []Ticket, _ error) {
	if job.Newest().Spec.TaskControl == nil && !c.OverBudget {
		return nil, structs.Errorf(structs.CodeConflict, "job %s has no controller to overrule; only its budget can be", c.Job)
	}

	chosen := map[int]bool{}
	for _, index := range c.Indexes {
		if chosen[index] = true; !job.Has(index) {
			return nil, NoTask(c.Job, index)
		} else if job.Task(index).Waiting() == "" {
			return nil, structs.Errorf(structs.CodeConflict, "no stop of task %d of job %s waits", index, c.Job)
		}
	}

	for index, task := range job.Tasks() {
		if task.Waiting() != "" && (len(chosen) == 0 || chosen[index]) {
			tickets = append(tickets, Ticket{Index: index, Operation: task.Operation.ID})
		}
	}
	if len(tickets) == 0 {
		return nil, structs.Errorf(structs.CodeConflict, "no stop of job %s waits", c.Job)
	}
	return tickets, nil
}
