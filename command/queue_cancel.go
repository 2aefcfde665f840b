package command

import (
	"context"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func queueCancelCommand() *cli.Command {
	return &cli.Command{
		Name:        "cancel",
		Usage:       "End items that wait, and kill those that run",
		ArgsUsage:   "QUEUE [ITEM...]",
		Description: describe("", "twine queue cancel q 17 18", "twine queue cancel q -batch nightly"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "batch", Usage: "All those of this `BATCH`"},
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
	q.out.say("Cancelled %s.", counted(response.Cancelled, "item"))
	return q.out.printJSONIfAsked(response)
}
