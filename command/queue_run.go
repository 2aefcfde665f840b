package command

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// queuePoll is how long one read of a queue blocks, and so how soon news other than what it waits for is shown.
const queuePoll = 2 * time.Second

// itemFlags fill in the spec, but for what itemOf adds.
func itemFlags(spec *structs.ItemSpec) []cli.Flag {
	length := aboveZero(structs.ParseDuration)
	return []cli.Flag{
		settingFlag("cpu", &spec.CPU, aboveZero(structs.ParseCPU), structs.DefaultItemCPU, "An item's share, in `CORES`"),
		settingFlag("memory", &spec.Memory, aboveZero(structs.ParseBytes), structs.DefaultItemMemory, "An item's limit, as a `SIZE`"),
		settingFlag("time-limit", &spec.TimeLimit, length, structs.DefaultItemTimeLimit, "Fail an attempt after this `DURATION`"),
		settingFlag("retries", &spec.Retries, wholeNumberIn(0, structs.MaxItemRetries), 0, "Run an item that fails up to `N` more times"),
		settingFlag("priority", new(0), wholeNumberIn(0, structs.MaxPriority), structs.DefaultPriority, "From 0 to 100; a higher `N` is first"),
		settingFlag("estimate", &spec.Estimate, length, "learned", "The `DURATION` that an item is expected to last"),
		&cli.StringFlag{Name: "kind", Usage: "A `NAME` for items that last about as long", DefaultText: "the program", Destination: &spec.Kind},
		&cli.BoolFlag{Name: "opportunistic", Usage: "Run on reclaimed resources", Destination: &spec.Opportunistic},
		&cli.StringSliceFlag{Name: "env", Usage: "Set a variable, as `NAME=VALUE`; may be repeated", Validator: checkAssignments},
	}
}

func itemOf(cmd *cli.Command, spec structs.ItemSpec) structs.ItemSpec {
	spec.Command, spec.Priority = cmd.Args().Tail(), ifGiven[int](cmd, "priority")

	spec.Env = map[string]string{}
	for _, pair := range cmd.StringSlice("env") {
		name, value, _ := strings.Cut(pair, "=")
		spec.Env[name] = value
	}
	return spec
}

func queueRunCommand() *cli.Command {
	spec := &structs.ItemSpec{}
	return &cli.Command{
		Name:      "run",
		Usage:     "Run one command on a queue, and pass on its output and exit code",
		ArgsUsage: "QUEUE [-- COMMAND...]",
		Description: describe("The command runs on a worker's machine, with no shell and no input, in an empty directory.\nCtrl-C cancels it.",
			"twine queue run q -- make -C /src test", "twine queue run q -memory 1GiB -retries 2 -- /opt/convert 17"),
		Flags:  itemFlags(spec),
		Action: onQueue(func(ctx context.Context, q *queueCall) error { return q.run(ctx, *spec) }),
	}
}

func (q *queueCall) run(ctx context.Context, flagged structs.ItemSpec) error {
	spec := itemOf(q.cmd, flagged)
	if len(spec.Command) == 0 {
		return usageErrorf("COMMAND is missing\nUsage: %s", synopsis(q.cmd))
	} else if err := spec.Validate(); err != nil {
		return usageErrorf("%w", err)
	}

	// A terminal that has gone leaves nobody to read the output.
	ctx, stop := untilStopped(ctx)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends a command that is stuck writing.

	submitted, err := q.client.SubmitItems(ctx, q.id, structs.SubmitItemsRequest{Items: []structs.ItemSpec{spec}}, api.WriteOptions{})
	if err != nil {
		return explainWrite(ctx, err)
	}

	item, err := q.passOutput(ctx, submitted.First, true, q.out.out, q.out.err)
	if err == nil {
		return q.exitOf(item)
	} else if structs.CodeOf(err) == structs.CodeNotFound {
		return err
	}

	// Nobody is left to read it.
	cancelling, cancel := context.WithTimeout(context.WithoutCancel(ctx), api.WriteTimeout)
	defer cancel()
	request := structs.CancelItemsRequest{IDs: []int{submitted.First}}
	if _, err := q.client.CancelItems(cancelling, q.id, request, api.WriteOptions{}); err != nil {
		q.out.warn("item %d may go on, since it could not be cancelled: %v", submitted.First, err)
	}
	return endOfExec(ctx, 0, err)
}

func (q *queueCall) exitOf(item structs.Item) error {
	if item.State == structs.ItemSucceeded {
		return nil
	}

	code := cmp.Or(*cmp.Or(item.ExitCode, new(0)), exitFailure)
	if item.Reason == "" {
		return passedExit(code)
	}
	return &exitError{code: code, err: fmt.Errorf("item %d: %s", item.ID, item.Reason)}
}
