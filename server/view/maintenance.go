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
		if window.State != structs.WindowReturning || task.Parked() || task.Kept() {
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

// readyForWindow reports whether only a window drains the machine, and all the tasks that are left there are to stay.
func readyForWindow(machine replica.Standing) bool {
	held := machine.Held
	if held == nil || held.Evacuated() || held.Departing() || held.Outages.Current() == nil {
		return false
	}

	return !slices.ContainsFunc(held.Tasks, func(ref shard.TaskRef) bool {
		job, window := machine.Entitlement.JobOf(ref), held.Outages.Current()
		_, stops := job.StopsFrom(job.Task(ref.Index), window)
		return stops && !job.Task(ref.Index).Parked()
	})
}
