package shard

import (
	"time"

	"github.com/twine/twine/structs"
)

// Maintenance is how a placement stands with its machine's windows.
type Maintenance struct {
	// Choices are the controller's, at most one for each window.
	Choices []Choice `codec:"choices,omitempty"`
	// Parked says that the task has exited for a window. The placement goes on holding its room, ports and quota for the next.
	Parked bool `codec:"parked,omitempty"`
	// Kept says that the machine is down for a window, and that the task waits for it rather than being replaced.
	Kept bool `codec:"kept,omitempty"`
}

// Choice is what a controller wants a task to do about a window.
type Choice struct {
	Window string                    `codec:"window"`
	Action structs.MaintenanceAction `codec:"action"`
}

// Choosing records a Choice for a placement.
type Choosing struct {
	Target Target `codec:"target"`
	Choice Choice `codec:"choice"`
}

// Parked reports whether the task has stopped for a window, and holds its place.
func (t *Task) Parked() bool { return t.Placement.Maintenance.Parked }

// Kept reports whether the task waits for a machine that is down for a window.
func (t *Task) Kept() bool { return t.Placement.Maintenance.Kept }

// Excused reports whether a window has the task out of service, so that no deadline of a rollout runs for it.
func (t *Task) Excused() bool { return t.Parked() || t.Kept() }

// KeepsPlace reports whether the task is stopping or has stopped for a window, and so frees neither its room nor its quota.
func (t *Task) KeepsPlace() bool { return t.Stopping() && t.Operation.KeepsPlace }

// Evacuating reports whether the task is stopping to leave a machine that goes out of service.
func (t *Task) Evacuating() bool {
	return t.Stopping() && t.Operation.Cause.Drains() && !t.Operation.KeepsPlace
}

// Choice returns what the controller has chosen for the task and the window, or "".
func (t *Task) Choice(window string) structs.MaintenanceAction {
	for _, choice := range t.Placement.Maintenance.Choices {
		if choice.Window == window {
			return choice.Action
		}
	}
	return ""
}

// Loses reports whether a task that is placed on the machine may be replaced, and so counts against no quota.
func (m *Machine) Loses(task *Task) bool { return m.Lost() && !task.Kept() }

// Evacuated reports whether all tasks are to leave the machine. A window alone lets each choose.
func (m *Machine) Evacuated() bool { return m.Unavailable.Without(structs.SourceMaintenance).Drain() }

// CutOff reports whether the machine is to be without its network now, so that nobody need wait for its silence to tell.
func (m *Machine) CutOff() bool {
	window := m.Outages.Current()
	return window != nil && window.State == structs.WindowActive && window.Loses == structs.LosesNetwork
}

// closedFor returns the window with the id if it keeps the machine out of service, or nil.
func (m *Machine) closedFor(id string) *structs.Outage {
	if window := m.Outages.Current(); window != nil && window.ID == id && window.State.Closed() {
		return window
	}
	return nil
}

// Action returns what a task does about a window, and whether its controller chose that.
// A system task and one with volumes have nowhere to move, and a batch task that has stopped has no place to come back to.
func (j *Job) Action(task *Task, window *structs.Outage) (_ structs.MaintenanceAction, chosen bool) {
	var action structs.MaintenanceAction
	if j.Newest().Spec.TaskControl.Remote() {
		action = task.Choice(window.ID)
	}

	switch system := j.Type() == structs.JobSystem; {
	case system && action == "":
		return structs.ActionStay, false
	case system && action == structs.ActionMove, j.Type() == structs.JobService && task.Anchored() && action != structs.ActionStay:
		return structs.ActionStop, action == structs.ActionStop
	case action == "", j.Type() == structs.JobBatch && (action == structs.ActionStop || window.Loses == structs.LosesPower):
		return structs.ActionMove, action == structs.ActionMove
	}
	return action, true
}

// ComesBack reports whether a task is to keep its place through the window that is in force on its machine.
func (j *Job) ComesBack(task *Task, machine *Machine) bool {
	window := machine.Outages.Current()
	if task.Stopping() || window == nil {
		return task.KeepsPlace()
	}
	action, _ := j.Action(task, window)
	return action != structs.ActionMove
}

// StopsFrom returns from when a task may be stopped for a closed window, and whether it is to be at all.
func (j *Job) StopsFrom(task *Task, window *structs.Outage) (_ time.Time, stops bool) {
	if action, _ := j.Action(task, window); action == structs.ActionStay {
		return window.Start, window.Loses == structs.LosesPower
	}
	return time.Time{}, true
}

// stopsForWindow reports whether the task's operation still holds. Its controller may have chosen anew since the plan.
func (j *Job) stopsForWindow(task *Task, machine *Machine, now time.Time) bool {
	window := machine.closedFor(task.Operation.For)
	if window == nil {
		return false
	}
	from, stops := j.StopsFrom(task, window)
	return stops && !now.Before(from)
}

// MayChoose reports whether a choice for the task and the window could still be followed.
func MayChoose(task *Task, window *structs.Outage) bool {
	if task.Stopping() {
		return task.Operation.KeepsPlace && task.Operation.For != window.ID
	}
	return window.State == structs.WindowScheduled || window.State == structs.WindowPreparing
}

// choose stores a choice, and forgets those for windows that are over.
func (tx *txn) choose(job *Job, choosing Choosing) {
	task, ok := job.placed(choosing.Target)
	if !ok {
		return
	}

	var choices []Choice
	for _, window := range tx.Machine(task.Placement.Machine).Outages {
		if window.ID == choosing.Choice.Window && MayChoose(&task, &window) {
			choices = append(choices, choosing.Choice)
		} else if action := task.Choice(window.ID); action != "" {
			choices = append(choices, Choice{Window: window.ID, Action: action})
		}
	}
	task.Placement.Maintenance.Choices = choices
	job.setTask(choosing.Target.Index, &task)
	tx.ownerChanged(TopicMachine, task.Placement.Machine)
}

// park records the exit of a task that is to come back. The scheduler ends the placement when it is time.
func (tx *txn) park(job *Job, index int, task *Task) {
	task.Placement.Maintenance.Parked, task.Placement.Unconfirmed = true, false
	job.noteCompletion(index, task.Operation)
	tx.replaceTask(job, index, task)
}

// keepTasks marks the tasks that wait for a machine which is about to be declared down, if a window accounts for that.
func (tx *txn) keepTasks(machine *Machine) {
	excused := machine.Outages.Excuse(tx.step.Now)
	tx.setKept(machine, func(job *Job, task *Task) bool { return excused && job.ComesBack(task, machine) })
}

// unkeepTasks ends that. It changes what the tasks of a lost machine count for.
func (tx *txn) unkeepTasks(machine *Machine) {
	tx.setKept(machine, func(*Job, *Task) bool { return false })
}

func (tx *txn) setKept(machine *Machine, keeps func(*Job, *Task) bool) {
	for _, ref := range machine.Tasks {
		job := tx.JobOf(ref)
		task := *job.Task(ref.Index)
		kept := keeps(job, &task)
		if kept == task.Kept() {
			continue
		}

		// A rollout's deadline does not count the window.
		if task.Placement.Maintenance.Kept = kept; !kept {
			task.UnavailableSince = tx.step.Now
		}
		tx.open.of(ref.Entitlement).editJob(ref.Job).setTask(ref.Index, &task)
	}
}
