package view

import (
	"fmt"
	"slices"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

// MachineState says whether a machine takes tasks.
func MachineState(machine replica.Standing) structs.MachineState {
	switch {
	case machine.Down():
		return structs.MachineDown
	case machine.Record.Host().State == structs.HostFailed:
		return structs.MachineFailed
	case machine.Record.Host().Underway() && !machine.Record.Unavailable.Any():
		return structs.MachineSwitching
	case machine.Record.Unavailable.Drain() && !drained(machine) && !readyForWindow(machine), stopsRemain(machine.Everyone, machine.Fleet):
		return structs.MachineDraining
	case machine.Restarting(), machine.Record.Unavailable.Any():
		return structs.MachineCordoned
	case machine.Held != nil && machine.Held.Departing():
		return structs.MachineDraining
	}
	return structs.MachineReady
}

// profileOf returns the name of the profile that a machine has or is taking on.
func profileOf(record *broker.Machine) string {
	if host := record.Host(); host.State != structs.HostFailed {
		return host.Shape.Profile
	}
	return record.Host().Carried
}

// carried returns the settings that a machine has or is taking on, or nil.
func carried(record *broker.Machine) *structs.HostSettings {
	if host := record.Host(); host.State != structs.HostFailed {
		return host.Shape.Settings
	}
	return nil
}

// MachineSummary returns a machine's row in a list.
func MachineSummary(machine replica.Standing) structs.MachineSummary {
	record := machine.Record
	summary := structs.MachineSummary{
		Name:        record.Name,
		State:       MachineState(machine),
		Entitlement: record.Owner,
		Loan:        record.Loan,
		Unavailable: record.Unavailable,
		Maintenance: record.Outages,
		Faults:      record.Faults,
		Drained:     drained(machine),
		Topology:    record.Facts.Topology.String(),
		Address:     record.Address,
		Simulated:   record.Simulated(),
		Capacity:    carried(record).Reshape(record.Facts.Capacity),
		Type:        record.Facts.Type,
		Warnings:    slices.Clone(record.Facts.Warnings),
	}
	for _, device := range record.Facts.GPUs {
		if !slices.Contains(summary.GPUModels, device.Model) {
			summary.GPUModels = append(summary.GPUModels, device.Model)
		}
	}

	addHost(&summary, record)
	if record.Recall != nil {
		summary.Next = record.Recall.For
	}
	if machine.Restarting() && !machine.Down() && !record.Unavailable.Any() {
		cause := "its agent is stopped"
		if record.Host().Rebooting() {
			cause = "it is rebooting"
		}
		summary.Warnings = append(summary.Warnings, cause+", so it takes no new tasks")
	}

	if len(record.Faults) > 0 && !record.Sidelined() {
		summary.Warnings = append(summary.Warnings,
			record.Faults[0].Reason+"; it stays in service, since health checks may take no more of the fleet out")
	}

	addFleetTasks(&summary, machine)
	held := machine.Held
	if held == nil {
		return summary
	}
	summary.Reserved, summary.TaskCount = summary.Reserved.Add(held.Room.Used), summary.TaskCount+len(held.Tasks)
	summary.Offered, summary.Reclaimed = held.Room.Offered(), held.Room.Slack.Reclaimed

	if held.Held {
		summary.Warnings = append(summary.Warnings,
			"it vanished with many others, so its tasks are not replaced until `twine operator resume`")
	}
	if short := held.Room.Used.Exceeds(held.Room.Capacity); short != "" {
		summary.Warnings = append(summary.Warnings, "it now offers less "+short+" than its tasks have reserved")
	}
	summary.Warnings = append(summary.Warnings, lostGPUs(held)...)
	summary.Warnings = append(summary.Warnings, unkillable(machine.Entitlement, held)...)
	return summary
}

func unkillable(owner *shard.Entitlement, machine *shard.Machine) (warnings []string) {
	for _, ref := range machine.Tasks {
		if owner.JobOf(ref).Task(ref.Index).Placement.Run.Unkillable {
			warnings = append(warnings, fmt.Sprintf("a process of task %s outlives SIGKILL", ref))
		}
	}
	return warnings
}

// MachineStatus returns a machine with its facts and tasks.
func MachineStatus(machine replica.Standing) structs.MachineStatus {
	status := structs.MachineStatus{
		MachineSummary: MachineSummary(machine),
		ID:             machine.Record.ID,
		JoinedAt:       machine.Record.JoinedAt,
		DownSince:      machine.DownSince(),
		Facts:          *machine.Record.Facts,
		Tasks:          []structs.MachineTask{},
		Volumes:        volumesOn(machine.Entitlement, machine.Held),
	}
	status.Tasks = appendTasks(status.Tasks, machine.Entitlement, machine.Held)
	status.Tasks = appendTasks(status.Tasks, machine.Everyone, machine.Fleet)
	return status
}

// appendTasks adds the tasks of a machine, which may be nil.
func appendTasks(tasks []structs.MachineTask, owner *shard.Entitlement, machine *shard.Machine) []structs.MachineTask {
	if machine == nil {
		return tasks
	}

	for _, ref := range machine.Tasks {
		job := owner.JobOf(ref)
		task := job.Task(ref.Index)
		tasks = append(tasks, structs.MachineTask{
			TaskID:   ref,
			State:    task.State(),
			Healthy:  task.Healthy(),
			Reserved: job.SpecOf(task).Resources.Reserved(),
			GPUs:     task.Placement.GPUs,
			Fleet:    machine.Fleet,

			Maintenance:   actionOf(job, task, machine),
			Opportunistic: job.Opportunistic(),
			Suspended:     task.Placement.Run.Suspended,
		})
	}
	return tasks
}
