package command

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/command/queue"
)

func queueDeleteCommand() *cli.Command {
	return &cli.Command{
		Name:        "delete",
		Usage:       "Remove a queue, with its jobs, its items and their output",
		ArgsUsage:   "QUEUE",
		Description: describe("It refuses while an item has not ended.", "twine queue delete q", "twine queue delete q -force"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "force", Usage: "Also if items have not ended, or the dispatcher is away"},
			timeoutFlag(),
			jsonFlag(),
		},
		Action: interruptible(onQueue(deleteQueue)),
	}
}

// deleteQueue has no -detach, since it is the CLI that takes one step after another.
func deleteQueue(ctx context.Context, q *queueCall) error {
	ctx, cancel := within(ctx, q.cmd.Duration("timeout"))
	defer cancel()

	err := queue.Delete(ctx, q.client, q.id, q.cmd.Bool("force"), func(step string) { q.out.say("%s", step) })
	if err != nil && ctx.Err() != nil {
		return stoppedWaiting(ctx, "Part of the queue may be left: run this again with -force.")
	}
	return reportDeleted(q.out, "queue", q.id.String(), err)
}
