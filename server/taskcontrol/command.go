package taskcontrol

import (
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/gate"
	"github.com/twine/twine/structs"
)

// maxCommands bounds the commands of one job that run at once.
const maxCommands = 16

// asking is what is remembered of the command of one operation.
type asking struct {
	running bool
	// again is when to run it next.
	again time.Time
}

// runCommands asks tasks whether they may stop. A command sees only its own task, and may act on being asked, so
// it is run only when its approval would be used at once: never for more tasks than the budget could spare.
func (t *turn) runCommands(waiting []int) {
	admit := gate.New(t.entitlement, t.job, t.now, false)
	known, running := map[uint64]*asking{}, 0
	var due []int

	for _, index := range waiting {
		task := t.job.Task(index)
		if t.commands[task.Operation.ID] == nil {
			t.commands[task.Operation.ID] = &asking{}
		}
		command := t.commands[task.Operation.ID]
		known[task.Operation.ID] = command

		switch consent := t.entitlement.Consent(t.job, task, task.Waiting(), t.now); {
		case consent == shard.Approved:
			admit.Spend(task)
			t.reached(task.Operation.Approval.Until)
		case command.running:
			admit.Spend(task)
			running++
		case consent == shard.Withheld && !t.entitlement.Machine(task.Placement.Machine).Restarting && t.reached(command.again):
			due = append(due, index)
		}
	}
	maps.DeleteFunc(t.commands, func(id uint64, _ *asking) bool { return known[id] == nil })

	// Whoever has waited longest is next, so that tasks which keep refusing hold up no others.
	againOf := func(index int) time.Time { return t.commands[t.job.Task(index).Operation.ID].again }
	slices.SortStableFunc(due, func(a, b int) int { return againOf(a).Compare(againOf(b)) })

	for _, index := range due {
		if task := t.job.Task(index); running < maxCommands && admit.Affords(task, task.Waiting()) {
			admit.Spend(task)
			t.runCommand(index, task)
			running++
		}
	}
	if len(due) > len(t.calls) {
		t.awaitAvailable()
	}
}

// awaitAvailable has the job looked at again when a task becomes available, which no change announces.
func (t *turn) awaitAvailable() {
	for _, task := range t.job.Tasks() {
		if task.Healthy() {
			t.reached(t.job.AvailableAt(task))
		}
	}
}

func (t *turn) runCommand(index int, task *shard.Task) {
	call := t.newCall()
	call.Command = t.control.Command
	call.Machine, call.Task = task.Placement.Machine, structs.TaskID{Entitlement: call.Job.Entitlement, Job: call.Job.Name, Index: index}
	call.Run, call.Cause = structs.RunID{Placement: task.Placement.ID, Attempt: task.Placement.Run.Attempt}, task.Waiting()
	call.reply = shard.Reply{Ticket: shard.Ticket{Index: index, Operation: task.Operation.ID}, Upsets: t.job.Control.Upsets}

	t.commands[task.Operation.ID].running, t.calls = true, append(t.calls, call)
}

// replied takes the outcome of a command, and has it committed unless it changes nothing.
func (w *conversation) replied(job *shard.Job, call *Call, outcome Outcome, now time.Time) {
	reply := call.reply
	command, operation := w.commands[reply.Ticket.Operation], job.Task(reply.Ticket.Index).Operation
	if command == nil {
		return
	}

	reply.Approved, reply.Reason = outcome.Approved && outcome.Err == nil, outcome.Answer.Reason
	command.running, command.again = false, now.Add(retryInterval)
	if reply.Approved {
		command.again = now.Add(minInterval)
	}

	if operation != nil && (reply.Approved || reply.Reason != operation.Approval.Reason || !operation.Approval.Until.IsZero()) {
		w.news.Replies = append(w.news.Replies, reply)
	}
}
