package command

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func drainCommands() []*cli.Command {
	return []*cli.Command{
		{
			Name: "cordon", Usage: "Keep new tasks off machines", ArgsUsage: "[MACHINE...]",
			Description: describe(`Their tasks stay. "twine machine undrain" ends it.`, "twine machine cordon host7 -reason RMA-112"),
			Flags:       append(selectorFlags(), reasonFlag(), jsonFlag()),
			Action:      cordonMachines,
		},
		{
			Name: "drain", Usage: "Move the tasks off machines, and keep new ones away", ArgsUsage: "[MACHINE...]",
			Description: describe(
				"A task stops within its job's budget, and only when its replacement has room. A batch task may\n"+
					"finish. At the deadline those that are left stop regardless. Run it again to follow a drain or\n"+
					"to change its deadline.",
				"twine machine drain host7", "twine machine drain -topology dc=dc1,rack=r7 -deadline 1h"),
			Flags: slices.Concat(selectorFlags(), []cli.Flag{
				reasonFlag(),
				&cli.StringFlag{
					Name: "deadline", Usage: "Override budgets after this `DURATION`, or with none, never",
					DefaultText: structs.DefaultDrainDeadline.String(),
				},
				&cli.BoolFlag{Name: "force", Usage: "Stop every task now"},
				&cli.BoolFlag{Name: "fleet", Usage: "Stop the tasks of fleet jobs too, last of all"},
			}, waitFlags()),
			Action: drainMachines,
		},
		{
			Name: "undrain", Usage: "End the cordon or drain of machines", ArgsUsage: "[MACHINE...]",
			Description: describe("Tasks that have moved do not move back.", "twine machine undrain -label kernel=old"),
			Flags:       append(selectorFlags(), jsonFlag()),
			Action:      undrainMachines,
		},
		{
			Name: "remove", Usage: "Take machines that are down or drained out of the cluster", ArgsUsage: "[MACHINE...]",
			Description: describe("Their names are free again. An agent that returns is refused, and stops its tasks.",
				"twine machine remove host7"),
			Flags:  append(selectorFlags(), waitFlags()...),
			Action: removeMachines,
		},
	}
}

func selectorFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "label", Usage: "Select the machines that have `KEY=VALUE`; may be repeated"},
		&cli.StringFlag{
			Name: "topology", Usage: "Select the machines at a `PLACE`: a prefix such as us-east/dc1, or dc=dc1,rack=r7", OnlyOnce: true,
		},
	}
}

// cordonRequestOf reads the selector, and the reason if the command takes one.
func cordonRequestOf(cmd *cli.Command) (request structs.CordonMachinesRequest, _ error) {
	request.Names, request.Topology, request.Reason = cmd.Args().Slice(), cmd.String("topology"), cmd.String("reason")
	request.Labels = map[string]string{}

	for _, pair := range cmd.StringSlice("label") {
		key, value, found := strings.Cut(pair, "=")
		if earlier, twice := request.Labels[key]; !found || (twice && earlier != value) {
			return request, usageErrorf("-label %.64q: give each label once, as KEY=VALUE", pair)
		}
		request.Labels[key] = value
	}

	if err := request.Validate(); err != nil {
		return request, usageErrorf("%w\nUsage: %s", err, synopsis(cmd))
	}
	return request, nil
}

// machineWrite is one change to some machines.
type machineWrite struct {
	// doing is said, with the machines, once the change is committed.
	doing string
	send  func(context.Context, *api.Client, structs.CordonMachinesRequest) (structs.MachineChange, error)
	// wait is nil for a change that is over once it is committed.
	wait *machineWait
}

func (w machineWrite) run(ctx context.Context, cmd *cli.Command) error {
	request, err := cordonRequestOf(cmd)
	if err != nil {
		return err
	}

	ctx, stop := untilInterrupted(ctx)
	defer stop()

	out := newConsole(cmd)
	return withClient(ctx, cmd, out, func(client *api.Client) error {
		change, err := w.send(ctx, client, request)
		if err != nil {
			return explainWrite(ctx, err)
		}

		out.say("%s %s.", w.doing, nameMachines(change.Machines))
		if len(change.Closed) > 0 {
			out.warn(`something else keeps %s out of service: see "twine machine list"`, nameMachines(change.Closed))
		}
		if err := out.printJSONIfAsked(change); err != nil {
			return err
		}
		if w.wait == nil || cmd.Bool("detach") {
			return nil
		}
		return w.wait.run(ctx, client, out, change.Machines, cmd.Duration("timeout"))
	})
}

func cordonMachines(ctx context.Context, cmd *cli.Command) error {
	send := func(ctx context.Context, client *api.Client, request structs.CordonMachinesRequest) (structs.MachineChange, error) {
		return client.CordonMachines(ctx, request, api.WriteOptions{})
	}
	return machineWrite{doing: "Cordoned", send: send}.run(ctx, cmd)
}

func drainMachines(ctx context.Context, cmd *cli.Command) error {
	drain := structs.DrainMachinesRequest{Fleet: cmd.Bool("fleet"), NoDeadline: cmd.String("deadline") == "none"}
	switch {
	case cmd.Bool("force") && cmd.IsSet("deadline"):
		return usageErrorf("-force is a deadline of now: give it or -deadline, not both")
	case cmd.Bool("force"):
		drain.Deadline = new(structs.Duration(0))
	case cmd.IsSet("deadline") && !drain.NoDeadline:
		deadline, err := structs.ParseDuration(cmd.String("deadline"))
		if err != nil || deadline == 0 {
			return usageErrorf("-deadline must be a time such as 30m, or none, not %.64q; -force stops every task now", cmd.String("deadline"))
		}
		drain.Deadline = &deadline
	}

	send := func(ctx context.Context, client *api.Client, request structs.CordonMachinesRequest) (structs.MachineChange, error) {
		drain.CordonMachinesRequest = request
		return client.DrainMachines(ctx, drain, api.WriteOptions{})
	}
	return machineWrite{doing: "Draining", send: send, wait: &machineWait{}}.run(ctx, cmd)
}

func undrainMachines(ctx context.Context, cmd *cli.Command) error {
	send := func(ctx context.Context, client *api.Client, request structs.CordonMachinesRequest) (structs.MachineChange, error) {
		return client.UndrainMachines(ctx, structs.UndrainMachinesRequest{MachineSelector: request.MachineSelector}, api.WriteOptions{})
	}
	return machineWrite{doing: "Undrained", send: send}.run(ctx, cmd)
}

func removeMachines(ctx context.Context, cmd *cli.Command) error {
	send := func(ctx context.Context, client *api.Client, request structs.CordonMachinesRequest) (structs.MachineChange, error) {
		return client.RemoveMachines(ctx, structs.RemoveMachinesRequest{MachineSelector: request.MachineSelector}, api.WriteOptions{})
	}
	return machineWrite{doing: "Removing", send: send, wait: &machineWait{removal: true}}.run(ctx, cmd)
}
