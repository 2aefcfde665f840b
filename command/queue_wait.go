package command

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/structs"
)

func queueWaitCommand() *cli.Command {
	return &cli.Command{
		Name:      "wait",
		Usage:     "Wait until items have ended",
		ArgsUsage: "QUEUE [ITEM...]",
		Description: describe("It exits with 1 unless all have succeeded. Ctrl-C only ends the waiting.",
			"twine queue wait q -batch nightly", "twine queue wait q 17 18 -timeout 5m"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "batch", Usage: "All those of this `BATCH`"},
			timeoutFlag(),
			jsonFlag(),
		},
		Action: onQueue(func(ctx context.Context, q *queueCall) error { return q.wait(ctx) }),
	}
}

func (q *queueCall) itemIDs() (ids []int, _ error) {
	for _, text := range q.cmd.Args().Tail() {
		id, err := strconv.Atoi(text)
		if err != nil || id < 1 {
			return nil, usageErrorf("an item's id is a number from 1, not %.64q", text)
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func (q *queueCall) wait(ctx context.Context) error {
	ids, err := q.itemIDs()
	if err != nil {
		return err
	} else if (len(ids) == 0) == (q.cmd.String("batch") == "") {
		return usageErrorf("say what to wait for: either the ids of items, or -batch")
	}

	ctx, stop := untilInterrupted(ctx)
	defer stop()
	ctx, cancel := within(ctx, q.cmd.Duration("timeout"))
	defer cancel()
	if len(ids) > 0 {
		return q.awaitItems(ctx, ids)
	}

	batch, err := q.awaitBatch(ctx, q.cmd.String("batch"))
	if q.out.json && batch.Name != "" {
		err = errors.Join(err, q.out.printJSON(batch))
	}
	return err
}

func (q *queueCall) awaitItems(ctx context.Context, ids []int) error {
	var ended []structs.Item
	unsuccessful := 0
	for len(ended) < len(ids) {
		item, err := patiently(ctx, q.out, func() (structs.Item, error) {
			return q.client.Item(ctx, q.id, ids[len(ended)], structs.MaxQueueWait)
		})
		switch {
		case ctx.Err() != nil:
			return stoppedWaiting(ctx, fmt.Sprintf(`The items go on; "twine queue items %s" shows them.`, q.id))
		case err != nil:
			return err
		case !item.State.Ended():
			continue
		case item.State != structs.ItemSucceeded:
			unsuccessful++
		}
		ended = append(ended, item)
	}

	if err := printItems(q.out, ended); err != nil || unsuccessful == 0 {
		return err
	}
	return fmt.Errorf("%d of %s did not succeed", unsuccessful, counted(len(ids), "item"))
}

// awaitBatch returns the batch as it was last seen, and an error unless all its items have succeeded.
func (q *queueCall) awaitBatch(ctx context.Context, name string) (batch structs.Batch, _ error) {
	const reportEvery = 15 * time.Second
	for reported := time.Now(); batch.Name == "" || batch.Items.Open() > 0; {
		latest, err := patiently(ctx, q.out, func() (structs.Batch, error) { return q.client.Batch(ctx, q.id, name, queuePoll) })
		if ctx.Err() != nil {
			return batch, stoppedWaiting(ctx, fmt.Sprintf(`The batch goes on; "twine queue status %s" shows it.`, q.id))
		} else if err != nil {
			return batch, err
		}

		if latest.Late != "" && (batch.Late == "" || latest.Items.Open() == 0) {
			q.out.warn("batch %s: %s", name, latest.Late)
		}
		if batch = latest; batch.Items.Open() == 0 || time.Since(reported) >= reportEvery {
			reported = time.Now()
			q.out.say("batch %s: %s%s", name, describeItems(batch.Items), expectedIn("; expected to end", batch.ExpectedEnd))
		}
	}

	if unsuccessful := batch.Items.Failed + batch.Items.Cancelled; unsuccessful > 0 {
		return batch, fmt.Errorf(`%s did not succeed: see "twine queue items %s -batch %s"`, counted(unsuccessful, "item"), q.id, name)
	}
	return batch, nil
}
