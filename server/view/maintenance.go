package view

import (
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

// maintenanceOf returns the first window of a task's machine that the task is not done with, or nil.
func maintenanceOf(job *shard.Job, task *shard.Task, machine *shard.Machine) *structs.TaskMaintenance {
	for _, window := range machine.Outages {
		if window.State != structs.WindowReturning || task.Excused() {
			action, chosen := job.Action(task, &window)
			return &structs.TaskMaintenance{Outage: window, Action: action, Chosen: chosen}
		}
	}
	return nil
}

func actionOf(job *shard.Job, task *shard.Task, machine *shard.Machine) structs.MaintenanceAction {
	if next := maintenanceOf(job, task, machine); next != nil {
		return next.Action
	}
	return ""
}

func (v *jobView) describeMaintenance(task *shard.Task, machine *shard.Machine, status *structs.TaskStatus) {
	status.Maintenance = maintenanceOf(v.job, task, machine)

	switch {
	case task.Parked():
		status.PID, status.ExitCode = 0, nil
		status.Reason = "has stopped for maintenance " + task.Operation.For + ", and starts again on " + machine.Name + " afterwards"
	case task.Kept():
		status.Reason = "machine " + machine.Name + " is down for maintenance, and the task is not replaced"
	}
}

// readyForWindow reports whether only a window drains an owner's machine, and the tasks that are left there keep their place.
func readyForWindow(machine replica.Standing) bool {
	held := machine.Held
	return held != nil && !held.Evacuated() && !held.Departing() && held.Outages.Current() != nil && !stopsRemain(machine.Entitlement, held)
}

// stopsRemain reports whether a task has yet to stop for the window that closes a machine, which may be nil.
func stopsRemain(owner *shard.Entitlement, machine *shard.Machine) bool {
	if machine == nil {
		return false
	}

	window := machine.Outages.Current()
	return window != nil && window.State.Closed() && slices.ContainsFunc(machine.Tasks, func(ref structs.TaskID) bool {
		job := owner.JobOf(ref)
		task := job.Task(ref.Index)
		_, stops := job.StopsFrom(task, window)
		return (stops || task.Stopping()) && !task.Parked()
	})
}
