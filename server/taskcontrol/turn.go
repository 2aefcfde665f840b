package taskcontrol

import (
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/gate"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/structs"
)

// turn is one look at one job.
type turn struct {
	*conversation

	entitlement *shard.Entitlement
	job         *shard.Job
	control     *structs.TaskControl
	now         time.Time
	calls       []*Call
	stateOf     func(entitlement string) *shard.State
}

func (c *Caller) turnOf(state *shard.State, id structs.JobID, now time.Time) *turn {
	entitlement, job := state.Job(id)
	if job == nil || job.Newest().Spec.TaskControl == nil {
		delete(c.jobs, id)
		return nil
	}

	if c.jobs[id] == nil || c.jobs[id].job != job.ID {
		c.jobs[id] = &conversation{job: job.ID, commands: map[uint64]*asking{}}
		c.jobs[id].remote.reserved = job.Control.FirstCall
	}
	c.jobs[id].remote.server = job.Newest().Spec.TaskControl.Job
	return &turn{
		conversation: c.jobs[id], entitlement: entitlement, job: job, control: entitlement.Controller(job), now: now, stateOf: c.StateOf,
	}
}

func (t *turn) take() {
	t.wake = time.Time{}
	if t.control == nil {
		return
	}

	waiting := t.waiting()
	switch {
	case t.steps() > 0:
	case t.control.Remote():
		t.callRemote(waiting)
	default:
		t.runCommands(waiting)
	}
}

// waiting returns the tasks whose operations are for the controller to decide on, and notes those that it has held too long.
func (t *turn) waiting() (indexes []int) {
	for index, task := range t.job.Tasks() {
		if task.Waiting() == "" || gate.Halts(t.job, task.Waiting()) {
			continue
		}
		indexes = append(indexes, index)

		approval := &task.Operation.Approval
		if approval.Overruled != "" || len(t.news.Overdue) == maxSteps {
			continue
		}
		maxDelay, overrule := t.entitlement.Patience(t.job, task.Operation)
		if t.reached(overrule) || (!approval.Alerted && t.reached(maxDelay)) {
			t.news.Overdue = append(t.news.Overdue, shard.Ticket{Index: index, Operation: task.Operation.ID})
		}
	}
	return indexes
}

func (w *conversation) steps() int {
	steps := len(w.news.Replies) + len(w.news.Overdue) + len(w.news.Choices)
	if w.news.Reserve {
		steps++
	}
	if w.news.Answer != nil {
		steps += 1 + len(w.news.Answer.Ack)
	}
	return steps
}

// reached reports whether the time has come. If not, the job is looked at again then.
func (t *turn) reached(at time.Time) bool {
	if t.now.Before(at) {
		t.wake = pace.Earlier(t.wake, at)
	}
	return !t.now.Before(at)
}

func (t *turn) newCall() *Call {
	id := structs.JobID{Entitlement: t.entitlement.Name, Name: t.job.Name}
	return &Call{Job: id, Timeout: t.control.Timeout.Std(), with: t.conversation}
}
