package command

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func queueWaitCommand() *cli.Command {
	return &cli.Command{
		Name:      "wait",
		Usage:     "Wait until items have ended",
		ArgsUsage: "QUEUE [ID...]",
		Description: describe("It exits with 1 unless all have succeeded. Ctrl-C only ends the waiting.",
			"twine queue wait q -batch nightly", "twine queue wait q 17 18 -timeout 5m"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "batch", Usage: "All those of the batch with this `NAME`"},
			&parsedFlag[time.Duration]{Name: "timeout", Usage: "Stop waiting after this `DURATION`, and exit with 3", Config: parseDuration},
			jsonFlag(),
		},
		Before: checkWaitFlags,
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
			return endedEarlyf(`Stopped waiting. The items go on: see "twine queue items %s".`, q.id)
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
			return batch, endedEarlyf(`Stopped waiting. The batch goes on: see "twine queue status %s".`, q.id)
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

func queueCancelCommand() *cli.Command {
	return &cli.Command{
		Name:        "cancel",
		Usage:       "End items that wait, and kill those that run",
		ArgsUsage:   "QUEUE [ID...]",
		Description: describe("", "twine queue cancel q 17 18", "twine queue cancel q -batch nightly"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "batch", Usage: "All those of the batch with this `NAME`"},
			&cli.BoolFlag{Name: "all", Usage: "Every item of every user"},
			jsonFlag(),
		},
		Action: onQueue(func(ctx context.Context, q *queueCall) error { return q.cancel(ctx) }),
	}
}

func (q *queueCall) cancel(ctx context.Context) error {
	ids, err := q.itemIDs()
	if err != nil {
		return err
	}
	request := structs.CancelItemsRequest{IDs: ids, Batch: q.cmd.String("batch"), All: q.cmd.Bool("all")}
	if err := structs.AsError(request.Validate()); err != nil && err.Code == structs.CodeInvalid && err.Field == "ids" {
		return usageErrorf("say what to cancel: one of the ids of items, -batch and -all")
	}

	response, err := q.client.CancelItems(ctx, q.id, request, api.WriteOptions{})
	if err != nil {
		return err
	}
	if q.out.say("Cancelled %s.", counted(response.Cancelled, "item")); q.out.json {
		return q.out.printJSON(response)
	}
	return nil
}
