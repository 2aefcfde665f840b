package command

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/queue/dispatcher"
	"github.com/twine/twine/command/queue/worker"
	"github.com/twine/twine/structs"
)

func queueCommand() *cli.Command {
	return &cli.Command{
		Name:  "queue",
		Usage: "Run many short commands on a pool of workers",
		Description: describe(`A QUEUE is ENTITLEMENT/NAME. A bare NAME is in $TWINE_ENTITLEMENT, else in "default".`,
			"twine queue create q", "twine queue run q -- make -C /src test"),
		Commands: []*cli.Command{
			queueCreateCommand(), queueRunCommand(), queueSubmitCommand(), queueWaitCommand(), queueOutputCommand(), queueCancelCommand(),
			queueListCommand(), queueStatusCommand(), queueItemsCommand(), queueDeleteCommand(),
			queueProgram("dispatcher", dispatcher.Run), queueProgram("worker", worker.Run),
		},
	}
}

// queueProgram is hidden, since only a queue's jobs have a reason to run it.
func queueProgram(name string, run func(context.Context, hclog.Logger) error) *cli.Command {
	return &cli.Command{
		Name: name, Usage: "Be a queue's " + name + "; its job starts this", Hidden: true,
		Action: func(ctx context.Context, cmd *cli.Command) error {
			ctx, stop := untilInterrupted(ctx)
			defer stop()
			return run(ctx, hclog.New(&hclog.LoggerOptions{Name: name, Output: cmd.Root().ErrWriter}))
		},
	}
}

// queueCall is a command on the queue that its first argument names.
type queueCall struct {
	cmd    *cli.Command
	client *api.Client
	out    *console
	id     structs.QueueID
}

func onQueue(do func(context.Context, *queueCall) error) cli.ActionFunc {
	return connected(func(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
		id, err := parseQueueID(cmd.Args().First())
		if err != nil {
			return err
		}
		return do(ctx, &queueCall{cmd: cmd, client: client, out: out, id: id})
	})
}

// patiently repeats a read for as long as the dispatcher is away, since the items outlive that.
func patiently[T any](ctx context.Context, out *console, read func() (T, error)) (T, error) {
	for warned := false; ; warned = true {
		value, err := read()
		if ctx.Err() != nil || !isOutage(err) {
			return value, err
		}
		if !warned {
			out.warn("%v; still waiting", err)
		}
		pauseFor(ctx, time.Second)
	}
}
