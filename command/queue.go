package command

import (
	"context"
	"strings"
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
	return func(ctx context.Context, cmd *cli.Command) error {
		entitlement, name, err := splitName(cmd.Args().First())
		if err != nil {
			return err
		}
		q := &queueCall{cmd: cmd, out: newConsole(cmd), id: structs.QueueID{Entitlement: entitlement, Name: name}}
		if err := q.id.Validate(); err != nil {
			return usageErrorf("%w", err)
		}

		return withClient(q.out, func(client *api.Client) error {
			q.client = client
			return do(ctx, q)
		})
	}
}

func splitName(text string) (entitlement, name string, err error) {
	if entitlement, name, qualified := strings.Cut(text, "/"); qualified {
		return entitlement, name, nil
	}
	entitlement, err = defaultEntitlement()
	return entitlement, text, err
}

// patiently repeats a read for as long as the dispatcher is away, since the items outlive that.
func patiently[T any](ctx context.Context, out *console, read func() (T, error)) (T, error) {
	for warned := false; ; warned = true {
		value, err := read()
		if code := structs.CodeOf(err); ctx.Err() != nil || code != structs.CodeUnavailable && code != structs.CodeRateLimited {
			return value, err
		}
		if !warned {
			out.warn("%v; still waiting", err)
		}
		pauseFor(ctx, time.Second)
	}
}

func pauseFor(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}
