package command

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/structs"
)

func queueItemsCommand() *cli.Command {
	return &cli.Command{
		Name:        "items",
		Usage:       "List a queue's items",
		ArgsUsage:   "QUEUE",
		Description: describe("", "twine queue items q", "twine queue items q -batch nightly -state failed -json"),
		Flags: []cli.Flag{
			filterFlag("batch"),
			filterFlag("user"),
			&cli.StringFlag{Name: "state", Usage: "Only those in this `STATE`: waiting, running, succeeded, failed or cancelled"},
			jsonFlag(),
		},
		Action: filtering(onQueue(listItems)),
	}
}

func listItems(ctx context.Context, q *queueCall) error {
	filter := structs.ItemQuery{Batch: q.cmd.String("batch"), User: q.cmd.String("user"), State: structs.ItemState(q.cmd.String("state"))}
	items, err := q.client.AllItems(ctx, q.id, filter)
	if err != nil {
		return err
	}
	return printItems(q.out, items)
}

func printItems(out *console, items []structs.Item) error {
	columns := newTable("ID", "BATCH", "USER", "STATE", "STARTS", "ATTEMPTS", "EXIT", "TOOK", "COMMAND", "REASON")
	return printList(out, items, columns, func(item structs.Item) []any {
		ran := item.State.Ended() && !item.StartedAt.IsZero()
		return []any{
			item.ID, item.Batch, item.User, item.State, expectedIn("", item.ExpectedStart), item.Attempts, ifSet(item.ExitCode),
			onlyIf(ran, roughly(item.EndedAt.Sub(item.StartedAt))), fmt.Sprintf("%.60s", commandLine(item.Spec.Command)), item.Reason,
		}
	}, "STARTS", "REASON")
}

// commandLine shows where each argument ends.
func commandLine(command []string) string {
	words := make([]string, len(command))
	for i, word := range command {
		if words[i] = word; word == "" || strings.ContainsAny(word, " \t\"") {
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}
