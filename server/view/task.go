package view

import (
	"cmp"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/server/gate"
	"github.com/twine/twine/structs"
)

func (v *jobView) task(index int) structs.TaskStatus {
	task := v.job.Task(index)
	status := structs.TaskStatus{Index: index, Version: task.Version, Ports: map[string]int{}, Restarts: task.Restarts}
	status.Canary = task.Canary && v.job.OnTrial()
	status.StandIn = v.job.StartsFirst() && index >= v.job.Count && task.Operation == nil
	if task.Last != nil {
		status.LastExit = task.Last.Exit
	}

	switch {
	case task.Placed():
		v.describePlaced(task, &status)
	case task.Outcome != "" || v.job.Stopped:
		v.describeEnded(task, &status)
	case v.job.Dormant():
		status.State, status.Version, status.Reason = structs.TaskPending, v.job.Newest().Number, "waits for the next tick"
	default:
		v.describePending(task, &status)
	}
	return status
}

func (v *jobView) describePlaced(task *shard.Task, status *structs.TaskStatus) {
	placement, run := &task.Placement, &task.Placement.Run
	machine := v.entitlement.Machine(placement.Machine)

	status.State, status.Healthy = task.State(), task.Healthy()
	status.Suspended = run.Suspended && status.State == structs.TaskRunning
	status.Borrowed = v.entitlement.Borrows(task) && v.job.Newest().Spec.Borrow
	status.Machine, status.Address, status.GPUs = machine.Name, machine.Address, placement.GPUs
	for i, port := range v.job.SpecOf(task).Ports {
		status.Ports[port.Name] = placement.Ports[i]
	}

	status.Run = structs.RunID{Placement: placement.ID, Attempt: run.Attempt}
	status.FencingNumber = fencingNumber(status.Run, run.Generation)
	status.PID, status.StartedAt, status.RetryAt = run.PID, run.StartedAt, run.RetryAt
	status.Restarts += run.Attempt
	status.LastExit = cmp.Or(run.Exit, status.LastExit)
	status.Reason, status.TemplateProblem = run.Note, run.TemplateProblem

	live := []structs.TaskState{structs.TaskStarting, structs.TaskRunning, structs.TaskStopping}
	switch {
	case machine.Down() && task.Stopping() && v.job.Leased(task, machine):
		status.Reason = "its machine is down, and " + gate.LeaseBlocker(v.job, task, machine)
	case machine.Down():
		why, _ := v.whyNotHome(status.Index)
		status.Reason = cmp.Or(why, "machine "+machine.Name+" is down")
	case machine.Restarting:
		status.Reason = "the agent of machine " + machine.Name + " is stopped, so this is the last that it reported"
	case placement.Unconfirmed:
		status.Reason = "machine " + machine.Name + " is back, and has not reported the task yet"
	case run.Exit != nil && !slices.Contains(live, run.State):
		status.ExitCode, status.Reason = run.Exit.Code, run.Exit.Message
		if run.Note != "" {
			status.Reason += "; " + run.Note
		}
	}

	v.describeMaintenance(task, machine, status)
	if task.Operation != nil && !task.Parked() {
		status.Operation = v.operation(task)
	}
}

// describeEnded describes a task that is to have no further run.
func (v *jobView) describeEnded(task *shard.Task, status *structs.TaskStatus) {
	status.State = cmp.Or(task.Outcome, structs.TaskStopped)
	last := task.Last
	if last == nil {
		status.Version = v.job.Newest().Number
		return
	}

	status.Machine, status.Address, status.Run = last.MachineName, last.MachineAddress, last.Run
	status.FencingNumber = fencingNumber(last.Run, last.Generation)
	status.Restarts += last.Run.Attempt
	if last.State == structs.TaskUnknown {
		status.State = structs.TaskUnknown
	}
	if last.Exit != nil {
		status.ExitCode, status.Reason = last.Exit.Code, last.Exit.Message
	}
}

func (v *jobView) describePending(task *shard.Task, status *structs.TaskStatus) {
	version := v.nextVersion(task)
	status.State, status.Version, status.RetryAt = structs.TaskPending, version.Number, task.RetryAt
	homed := false
	if status.Reason, homed = v.whyNotHome(status.Index); !homed {
		status.Reason = v.whyNoRoom(version)
	}

	if last := task.Last; last != nil {
		status.Restarts += last.Run.Attempt
		if home := v.entitlement.Machine(last.Machine); v.job.Type() == structs.JobSystem && home != nil {
			status.Reason = allocator.SurveyOn(v.pool, v.entitlement, v.job, version, slices.Values([]*shard.Machine{home})).Reason()
		}
		if status.Reason != "" && last.Exit != nil && last.Exit.Cause == structs.ExitEvicted {
			status.Reason = "was evicted, and waits for room: " + status.Reason
		}
		if status.Reason == "" && last.Failed && last.Exit != nil {
			status.Reason = "waits to be tried again; its last run " + last.Exit.Message
		}
		if status.Reason == "" && last.Cause == structs.CauseOverload && last.Relocation != nil {
			status.Reason = shedReason(last.Relocation)
		}
		if status.Reason == "" && last.Cause == structs.CausePreempt {
			status.Reason = "was preempted, and waits for room that is not kept for more important tasks"
		}
	}
	status.Reason = cmp.Or(status.Reason, "being placed")
}

func fencingNumber(run structs.RunID, generation uint64) string {
	if generation == 0 {
		return ""
	}
	return run.FencingNumber(generation)
}
