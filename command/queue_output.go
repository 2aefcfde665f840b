package command

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/structs"
)

func queueOutputCommand() *cli.Command {
	return &cli.Command{
		Name:        "output",
		Usage:       "Show what an item has written",
		ArgsUsage:   "QUEUE ITEM",
		Description: describe("It is that of the newest attempt.", "twine queue output q 17", "twine queue output q 17 -follow"),
		Flags:       []cli.Flag{followFlag("Go on until the item has ended"), jsonFlag()},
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
