package command

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func showMachine(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	machine, _, err := client.MachineStatus(ctx, cmd.Args().First(), api.ReadOptions{})
	if err != nil {
		return err
	}
	if out.json {
		return out.printJSON(machine)
	}

	err = out.printTable(machineFields(machine, time.Now()))
	if err == nil && len(machine.Volumes) > 0 {
		out.say("")
		err = printVolumes(out, machine.Volumes)
	}
	if err != nil || len(machine.Tasks) == 0 {
		return err
	}

	out.say("")
	columns := newTable("JOB", "TASK", "STATE", "HEALTHY", "CPU", "MEMORY", "GPUS", "MAINTENANCE", "BLOCKED-BY", "OPPORTUNISTIC")
	return printList(out, machine.Tasks, columns, func(t structs.MachineTask) []any {
		return []any{
			t.Entitlement + "/" + t.Job, t.Index, t.State, yesNo(t.Healthy), t.Reserved.CPU, t.Reserved.Memory,
			joinNumbers(t.GPUs), t.Maintenance, t.BlockedBy, onlyIf(t.Opportunistic, "yes"),
		}
	}, "GPUS", "MAINTENANCE", "BLOCKED-BY", "OPPORTUNISTIC")
}

func machineFields(m structs.MachineStatus, now time.Time) *table {
	state := string(m.State)
	if !m.DownSince.IsZero() {
		state += " for " + age(m.DownSince, now)
	}

	limits := "not enforced"
	if m.Facts.Cgroups != "" {
		limits = "enforced by cgroups " + m.Facts.Cgroups
	}

	var labels []string
	for _, name := range slices.Sorted(maps.Keys(m.Facts.Labels)) {
		labels = append(labels, name+"="+m.Facts.Labels[name])
	}

	fields := &table{}
	fields.add("Machine", m.Name)
	fields.add("ID", m.ID)
	fields.add("State", state)
	addUnavailability(fields, m, now)
	fields.add("Entitlement", describeOwner(m.MachineSummary, len(m.Volumes) > 0))
	fields.addIf("Recalled for", m.Next)
	addHost(fields, m.MachineSummary, now)
	fields.add("Address", m.Address)
	fields.add("Topology", m.Topology)
	fields.addIf("Type", m.Type)
	fields.addIf("Labels", strings.Join(labels, ", "))
	fields.add("CPU", fmt.Sprintf("%s of %s cores reserved", m.Reserved.CPU, m.Capacity.CPU))
	if cores := m.Facts.ExclusiveCores; cores.Count > 0 {
		fields.add("Exclusive", fmt.Sprintf("offers %s of %s", counted(cores.Count, "physical core"), counted(cores.Threads, "thread")))
	}
	fields.add("Memory", fmt.Sprintf("%s of %s reserved", m.Reserved.Memory, m.Capacity.Memory))
	if m.Offered.Add(m.Reclaimed) != (structs.Slack{}) {
		fields.add("Offered", fmt.Sprintf("%s; opportunistic tasks have %s", m.Offered, m.Reclaimed))
	}
	addResourceFields(fields, m)
	if m.Facts.VolumeSpace > 0 {
		fields.add("Volume space", m.Facts.VolumeSpace)
	}
	fields.add("Limits", limits)
	fields.addIf("Runc", m.Facts.Runc)
	fields.addIf("Processor", m.Facts.CPUModel)
	fields.add("Kernel", m.Facts.Kernel+" "+m.Facts.Arch)
	addAbilities(fields, m.Facts.Host)
	fields.add("Agent", m.Facts.Version)
	fields.add("Joined", age(m.JoinedAt, now)+" ago")
	for _, warning := range m.Warnings {
		fields.add("Warning", warning)
	}
	return fields
}

func describeOwner(m structs.MachineSummary, anchored bool) string {
	switch {
	case m.Entitlement == "":
		return "none: the machine is free"
	case m.Loan && anchored:
		return m.Entitlement + ", as a loan that its volumes keep from being recalled"
	case m.Loan:
		return m.Entitlement + ", as a loan that may be recalled"
	}
	return m.Entitlement
}

// addUnavailability adds the rows that say why a machine is out of service.
func addUnavailability(fields *table, m structs.MachineStatus, now time.Time) {
	for _, each := range m.Unavailable {
		text := fmt.Sprintf("for %s, by %s", age(each.Since, now), each.Source)
		if each.Reason != "" {
			text += ": " + each.Reason
		}
		fields.add("Cordoned", text)
	}

	for _, outage := range m.Maintenance {
		fields.add("Maintenance", fmt.Sprint(describeOutage(outage, now), onlyIf(outage.Reason != "", ": "+outage.Reason)))
	}

	switch {
	case !m.Unavailable.Without(structs.SourceMaintenance).Drain():
	case m.Drained:
		fields.add("Drain", "done")
	case m.State == structs.MachineDown && m.Entitlement == "":
		fields.add("Drain", "no task is placed, and the agent does not answer")
	case len(m.Volumes) > 0:
		fields.add("Drain", "not done, and cannot be while it holds "+counted(len(m.Volumes), "volume"))
	default:
		fields.add("Drain", "not done; "+describeDeadline(m.Unavailable, now))
	}
}

// addResourceFields adds a row for each of a machine's devices and custom resources.
func addResourceFields(fields *table, m structs.MachineStatus) {
	for _, device := range m.Facts.GPUs {
		var reserved structs.GPU
		for _, task := range m.Tasks {
			if slices.Contains(task.GPUs, device.Number) {
				reserved += task.Reserved.GPU.PerDevice()
			}
		}

		parts := []string{reserved.String() + " of 1 reserved", device.Model}
		if device.Memory > 0 {
			parts = append(parts, device.Memory.String())
		}
		if device.UUID != "" {
			parts = append(parts, device.UUID)
		}
		fields.add(fmt.Sprintf("GPU %d", device.Number), strings.Join(parts, ", "))
	}

	for name, offered := range m.Capacity.Custom.All() {
		fields.add("Resource "+name, fmt.Sprintf("%d of %d reserved", m.Reserved.Custom.Get(name), offered))
	}
}
