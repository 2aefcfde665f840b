package shard

import (
	"fmt"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// maxTaskEvents bounds the events about single tasks that one command adds, so that
// a job of 100,000 tasks does not push all else out of the history.
const maxTaskEvents = 50

// txn is one command's changes to one entitlement. Records are shared with earlier
// states, so each is copied before its first change.
type txn struct {
	*Entitlement

	step       *fsm.Step
	open       *txns
	ownJobs    map[string]*Job
	taskEvents int

	volumeEvents int
}

// txns opens at most one txn for each entitlement that a command touches.
type txns struct {
	step  *fsm.Step
	state *State
	open  map[string]*txn
	// machines are the command's own copies, which the txns of a family share.
	machines map[string]*Machine
}

func begin(step *fsm.Step, state *State) *txns {
	return &txns{step: step, state: state, open: map[string]*txn{}, machines: map[string]*Machine{}}
}

// of returns the txn of the named entitlement, or nil if the shard lacks it. A child's opens its parent's too.
func (t *txns) of(name string) *txn {
	if tx := t.open[name]; tx != nil {
		return tx
	}
	account := t.state.accounts.Get(name)
	if account == nil || (account.Spec.Parent != "" && t.of(account.Spec.Parent) == nil) {
		return nil
	}

	account = account.fork()
	t.state.accounts.Set(name, account)
	t.open[name] = &txn{Entitlement: t.state.handle(account), step: t.step, open: t, ownJobs: map[string]*Job{}}
	return t.open[name]
}

// write runs a user's write to an entitlement, once for its idempotency key.
func write(step *fsm.Step, state *State, entitlement string, apply func(*txn) (any, error)) (any, error) {
	return writeAs(step, state, entitlement, nil, apply)
}

// writeAs is write for a command that differs when its request is repeated. Request, if not nil, is what stays the same.
func writeAs(step *fsm.Step, state *State, entitlement string, request []byte, apply func(*txn) (any, error)) (any, error) {
	tx := begin(step, state).of(entitlement)
	if tx == nil {
		return nil, structs.Errorf(structs.CodeUnavailable, "entitlement %q has not reached its shard yet, or is migrating", entitlement)
	}

	once := func() (any, error) { return apply(tx) }
	if request != nil {
		return tx.replies.OnceFor(step, request, once)
	}
	return tx.replies.Once(step, once)
}

func (tx *txn) changed(topic fsm.Topic, name string) {
	tx.step.Changed(fsm.Change{Topic: topic, Entitlement: tx.Name, Name: name})
}

// ownerChanged notes a change to the machines, which is their owner's.
func (tx *txn) ownerChanged(topic fsm.Topic, name string) {
	tx.step.Changed(fsm.Change{Topic: topic, Entitlement: tx.Owner.Name, Name: name})
}

// newID returns an id greater than all before it. Ids follow the clock, so that
// they do not repeat even if the state is ever set back to a backup.
func (tx *txn) newID() uint64 {
	tx.LastID = max(tx.LastID+1, uint64(max(0, tx.step.Now.UnixMicro())))
	return tx.LastID
}

// editJob returns the command's own copy of a job that exists.
func (tx *txn) editJob(name string) *Job {
	if job := tx.ownJobs[name]; job != nil {
		return job
	}

	job := *tx.Job(name)
	job.tasks, job.Control.Completed = job.tasks.fork(), slices.Clip(job.Control.Completed)
	tx.putJob(&job)
	return &job
}

func (tx *txn) putJob(job *Job) {
	tx.ownJobs[job.Name] = job
	tx.jobs.Set(job.Name, job)
	tx.changed(TopicJob, job.Name)
}

// editMachine returns the command's own copy of a machine that exists.
func (tx *txn) editMachine(id string) *Machine {
	if machine := tx.open.machines[id]; machine != nil {
		return machine
	}

	machine := tx.Machine(id).fork()
	tx.open.machines[id] = machine
	tx.machines.Set(id, machine)
	tx.ownerChanged(TopicMachine, id)
	return machine
}

func (tx *txn) event(event structs.Event) {
	event.Entitlement = tx.Name
	tx.Events.Add(tx.step, event)
}

func (tx *txn) jobEvent(kind string, job *Job, what string) {
	tx.event(structs.Event{Type: kind, Job: job.Name, Message: fmt.Sprintf("job %s/%s %s", tx.Name, job.Name, what)})
}

func (tx *txn) taskEvent(kind string, job *Job, index int, machine string, what string) {
	tx.taskEvents++
	switch {
	case tx.taskEvents <= maxTaskEvents:
		name := tx.Machine(machine).Name
		id := structs.TaskID{Entitlement: tx.Name, Job: job.Name, Index: index}
		message := fmt.Sprintf("task %s on %s %s", id, name, what)
		tx.event(structs.Event{Type: kind, Job: job.Name, Index: &index, Machine: name, Message: message})

	case tx.taskEvents == maxTaskEvents+1:
		tx.event(structs.Event{
			Type:    "task.omitted",
			Job:     job.Name,
			Message: "more tasks changed at the same moment than are listed: see `twine job status`",
		})
	}
}

// removeJob forgets a job that has no tasks left.
func (tx *txn) removeJob(job *Job) {
	tx.wantedTasks -= job.Count
	tx.jobs.Delete(job.Name)
	tx.summaries.Delete(job.Name)
	tx.loads.Delete(job.Name)
}
