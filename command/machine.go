package command

import (
	"cmp"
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

func machineCommand() *cli.Command {
	return &cli.Command{
		Name:        "machine",
		Usage:       "List, drain and remove machines",
		Description: describe(`"twine agent" adds one.`, "twine machine list"),
		Commands: append([]*cli.Command{
			{
				Name:  "list",
				Usage: "List the machines",
				Description: describe(
					"CPU, MEMORY and GPU are what tasks reserve, of what is offered. TOPOLOGY leaves out the\n"+
						"levels that no machine sets. A LOAN may be recalled, and NEXT is who it is being recalled for.",
					"twine machine list"),
				Flags: []cli.Flag{
					&cli.StringFlag{Name: "entitlement", Usage: "Only the machines that the entitlement with this `NAME` holds"},
					&cli.BoolFlag{Name: "all", Usage: "Go on past the first 10,000"},
					jsonFlag(),
				},
				Action: connected(listMachines),
			},
			{
				Name:        "status",
				Usage:       "Show a machine's facts and tasks",
				ArgsUsage:   "NAME",
				Description: describe("", "twine machine status host7"),
				Flags:       []cli.Flag{jsonFlag()},
				Action:      connected(showMachine),
			},
			{
				Name:  "types",
				Usage: "List the machine types that are described or reported",
				Description: describe(
					"RRU is the speed of one such machine. A machine_type block sets it, with \"twine entitlement\n"+
						"apply\"; a type that has none counts as 1.", "twine machine types"),
				Flags:  []cli.Flag{jsonFlag()},
				Action: connected(listMachineTypes),
			},
		}, drainCommands()...),
	}
}

func listMachines(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
	machines, err := machinesOf(ctx, client, out, cmd.String("entitlement"), out.json || cmd.Bool("all"))
	if err != nil {
		return err
	}

	place := shortTopology(machines)
	var flagged []structs.MachineSummary
	columns := newTable("NAME", "STATE", "ENTITLEMENT", "LOAN", "NEXT", "PROFILE", "ADDRESS", "TASKS", "CPU", "MEMORY", "TOPOLOGY",
		"TYPE", "GPU", "GPU-MODEL", "REASON")
	err = printList(out, machines, columns, func(m structs.MachineSummary) []any {
		if len(m.Warnings) > 0 {
			flagged = append(flagged, m)
		}
		return []any{
			m.Name, m.State, cmp.Or(m.Entitlement, "(free)"), onlyIf(m.Loan, "yes"), m.Next, m.Profile, m.Address, m.TaskCount,
			fmt.Sprintf("%s/%s", m.Reserved.CPU, m.Capacity.CPU),
			fmt.Sprintf("%s/%s", m.Reserved.Memory, m.Capacity.Memory),
			place(m.Topology), m.Type, gpuUse(m), strings.Join(m.GPUModels, ","), m.Unavailable.Reason(),
		}
	}, "LOAN", "NEXT", "PROFILE", "TOPOLOGY", "TYPE", "GPU", "GPU-MODEL", "REASON")

	if len(flagged) > 0 {
		out.warn("machine %s: %s", flagged[0].Name, flagged[0].Warnings[0])
	}
	if len(flagged) > 1 {
		out.warn(`%d machines have warnings; "twine machine list -json" shows them all`, len(flagged))
	}
	return err
}

// shortTopology returns a function that leaves out of a topology the levels that none of the machines sets.
func shortTopology(machines []structs.MachineSummary) func(topology string) string {
	set := map[int]bool{}
	for _, machine := range machines {
		for i, level := range strings.Split(machine.Topology, "/") {
			set[i] = set[i] || level != structs.DefaultTopologyLevel
		}
	}

	return func(topology string) string {
		var levels []string
		for i, level := range strings.Split(topology, "/") {
			if set[i] {
				levels = append(levels, level)
			}
		}
		return strings.Join(levels, "/")
	}
}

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
	fields.add("Name", m.Name)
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
