package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"strings"
	"syscall"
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
		&cli.StringSliceFlag{Name: "env", Usage: "A variable as `NAME=VALUE`; may be repeated"},
	}
}

func itemOf(cmd *cli.Command, spec structs.ItemSpec) (structs.ItemSpec, error) {
	if spec.Command = cmd.Args().Tail(); cmd.IsSet("priority") {
		spec.Priority = new(cmd.Int("priority"))
	}

	spec.Env = map[string]string{}
	for _, pair := range cmd.StringSlice("env") {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return spec, usageErrorf("-env takes NAME=VALUE, and one has no =")
		}
		spec.Env[name] = value
	}
	return spec, nil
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
	spec, err := itemOf(q.cmd, flagged)
	if err != nil {
		return err
	} else if len(spec.Command) == 0 {
		return usageErrorf("COMMAND is missing\nUsage: %s", synopsis(q.cmd))
	} else if err := spec.Validate(); err != nil {
		return usageErrorf("%w", err)
	}

	ctx, stop := untilInterrupted(ctx)
	defer stop()
	// A terminal that has gone leaves nobody to read the output. Under nohup the user has said otherwise.
	if !signal.Ignored(syscall.SIGHUP) {
		var stopHearing context.CancelFunc
		ctx, stopHearing = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stopHearing()
	}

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

// passOutput copies what an item has written or, with follow, all until it has ended.
func (q *queueCall) passOutput(ctx context.Context, id int, follow bool, stdout, stderr io.Writer) (structs.Item, error) {
	var from structs.OutputPosition
	var item structs.Item
	for began, told := time.Now(), false; ; {
		piece, err := q.readOutput(ctx, id, from, follow)
		if err != nil {
			return piece.Item, err
		}

		if item.ID != 0 && !item.CreatedAt.Equal(piece.Item.CreatedAt) {
			return item, structs.Errorf(structs.CodeNotFound, "item %d is lost: queue %s has begun anew, with an empty volume", id, q.id)
		}
		if item = piece.Item; from.Attempt > 0 && piece.Next.Attempt > from.Attempt {
			q.out.warn("item %d is run again, as attempt %d, and its output begins anew", id, item.Attempts)
		}
		if item.State == structs.ItemWaiting && !told && time.Since(began) >= queuePoll {
			told = true
			q.out.writeLine(q.out.err, "Item %d waits for a worker%s.", id, expectedIn(", and is expected to start", item.ExpectedStart))
		}
		if err := writeChunks(piece.Chunks, stdout, stderr); err != nil {
			return item, err
		}

		if from = piece.Next; piece.Done || !follow && from.Offset >= int(item.Output) {
			if item.OutputCut > 0 {
				q.out.warn("the output of item %d was cut after %s; %d more bytes were dropped", id, item.Output, item.OutputCut)
			}
			return item, nil
		}
	}
}

func (q *queueCall) readOutput(ctx context.Context, id int, from structs.OutputPosition, follow bool) (structs.ItemOutput, error) {
	if !follow {
		return q.client.ItemOutput(ctx, q.id, id, from, 0)
	}
	return patiently(ctx, q.out, func() (structs.ItemOutput, error) { return q.client.ItemOutput(ctx, q.id, id, from, queuePoll) })
}

func writeChunks(chunks []structs.OutputChunk, stdout, stderr io.Writer) (err error) {
	for _, chunk := range chunks {
		to := stdout
		if chunk.Stderr {
			to = stderr
		}
		_, failure := to.Write(chunk.Data)
		err = errors.Join(err, failure)
	}
	return err
}

func queueOutputCommand() *cli.Command {
	return &cli.Command{
		Name:        "output",
		Usage:       "Show what an item has written",
		ArgsUsage:   "QUEUE ID",
		Description: describe("It is that of the newest attempt.", "twine queue output q 17", "twine queue output q 17 -follow"),
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "follow", Usage: "Go on until the item has ended"}, jsonFlag()},
		Action:      onQueue(func(ctx context.Context, q *queueCall) error { return q.output(ctx) }),
	}
}

func (q *queueCall) output(ctx context.Context) error {
	ids, err := q.itemIDs()
	if err != nil {
		return err
	}
	if !q.out.json {
		_, err = q.passOutput(ctx, ids[0], q.cmd.Bool("follow"), tamed(q.out.out), tamed(q.out.err))
		return err
	}

	var stdout, stderr strings.Builder
	item, err := q.passOutput(ctx, ids[0], q.cmd.Bool("follow"), &stdout, &stderr)
	if err != nil {
		return err
	}
	return q.out.printJSON(map[string]any{"item": item, "stdout": stdout.String(), "stderr": stderr.String()})
}

// tamed keeps another user's item from steering a terminal. A file gets every byte as it is.
func tamed(w io.Writer) io.Writer {
	if _, _, terminal := terminalSize(w); terminal {
		return printableWriter{w}
	}
	return w
}

type printableWriter struct{ io.Writer }

func (w printableWriter) Write(text []byte) (int, error) {
	lines := strings.Split(string(text), "\n")
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	_, err := io.WriteString(w.Writer, strings.Join(lines, "\n"))
	return len(text), err
}
