package command

import (
	"context"
	"errors"
	"fmt"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// requestTextBytes keeps a request within its limit, also if JSON has to escape every character.
const requestTextBytes = structs.MaxRequestBytes / 8

func queueSubmitCommand() *cli.Command {
	spec, request := &structs.ItemSpec{}, &structs.SubmitItemsRequest{}
	return &cli.Command{
		Name:      "submit",
		Usage:     "Add a batch of items to a queue",
		ArgsUsage: "QUEUE [-- COMMAND...]",
		Description: describe("With no COMMAND, each line of the input is an item in JSON: an array of arguments, or an\n"+
			"object, for which the flags are defaults. It returns once all are on the dispatcher's disk.",
			"twine queue submit q -each -- gzip < files.txt", "twine queue submit q -batch nightly -deadline 2h -wait < items.jsonl"),
		Flags: append(itemFlags(spec),
			&cli.BoolFlag{Name: "each", Usage: "Run COMMAND for each line of the input, with that as its last argument"},
			&cli.StringFlag{Name: "batch", Usage: "Add them to this `BATCH`, which may exist", Destination: &request.Batch},
			settingFlag("deadline", &request.Deadline, aboveZero(structs.ParseDuration), "none", "End a new batch within this `DURATION`"),
			&cli.BoolFlag{Name: "wait", Usage: "Wait for room in a full queue, and until the batch has ended"},
			timeoutFlag(),
			jsonFlag()),
		Before: timeoutNeedsWait,
		Action: onQueue(func(ctx context.Context, q *queueCall) error { return q.submit(ctx, *spec, *request) }),
	}
}

func (q *queueCall) submit(ctx context.Context, flagged structs.ItemSpec, request structs.SubmitItemsRequest) error {
	items, err := readItems(q.cmd.Root().Reader, itemOf(q.cmd, flagged), q.cmd.Bool("each"))
	if err != nil {
		return err
	}

	ctx, stop := untilInterrupted(ctx)
	defer stop()
	ctx, cancel := within(ctx, q.cmd.Duration("timeout"))
	defer cancel()

	batch, ids, err := q.submitAll(ctx, request, items)
	if err != nil && len(ids) > 0 {
		return fmt.Errorf("only the first %d of %d items are known to be in batch %s: %w",
			len(ids), len(items), batch.Name, explainWrite(ctx, err))
	} else if err != nil {
		return explainWrite(ctx, err)
	}

	q.out.say("batch %s: submitted %s, from id %d%s", batch.Name, counted(len(ids), "item"), ids[0],
		expectedIn("; expected to end", batch.ExpectedEnd))
	if q.cmd.Bool("wait") {
		batch, err = q.awaitBatch(ctx, batch.Name)
	} else if batch.Late != "" {
		q.out.warn("batch %s: %s", batch.Name, batch.Late)
	}

	if q.out.json {
		err = errors.Join(err, q.out.printJSON(map[string]any{"batch": batch, "ids": ids}))
	}
	return err
}

// submitAll sends as many requests as it takes, and returns the ids of the items that were acknowledged.
func (q *queueCall) submitAll(
	ctx context.Context, request structs.SubmitItemsRequest, items []structs.ItemSpec,
) (batch structs.Batch, ids []int, _ error) {
	most := 1
	if len(items) > 1 {
		status, err := q.client.QueueStatus(ctx, q.id)
		if err != nil {
			return batch, nil, err
		}
		// What a queue can hold goes in whole or not at all. More goes in parts, for which it has room before it is empty.
		if most = min(len(items), structs.MaxItemsPerRequest); len(items) > status.Spec.MaxItems {
			most = min(most, max(1, status.Spec.MaxItems/4))
		}
	}

	for len(ids) < len(items) {
		request.Items = firstItems(items[len(ids):], most)
		response, err := q.submitPart(ctx, request)
		if err != nil {
			return batch, ids, err
		}

		for i := range response.Count {
			ids = append(ids, response.First+i)
		}
		batch, request.Batch, request.Deadline = response.Batch, response.Batch.Name, 0
	}
	return batch, ids, nil
}

func (q *queueCall) submitPart(ctx context.Context, request structs.SubmitItemsRequest) (structs.SubmitItemsResponse, error) {
	for {
		response, err := q.client.SubmitItems(ctx, q.id, request, api.WriteOptions{})
		if structs.CodeOf(err) != structs.CodeRateLimited || !q.cmd.Bool("wait") {
			return response, err
		}
		q.out.warn("%v", err)
		pauseFor(ctx, max(queuePoll, structs.AsError(err).RetryAfter.Std()))
	}
}

func firstItems(items []structs.ItemSpec, most int) []structs.ItemSpec {
	count := 0
	for size := 0; count < min(most, len(items)) && size < requestTextBytes; count++ {
		size += items[count].Size()
	}
	return items[:count]
}
