package main

import (
	"flag"
	"fmt"
	"io"
	"strconv"

	"github.com/twine/twine/command/bench/queuesim"
)

const dispatchMethod = `
A simulation of the queue's own decisions: %d workers of one slot, %d items of %v on average for each row, and 10 users under fair.
It assumes %v for a hop, %v for a commit, %v for a decision and %v to start a process. The figures are by how much a batch's
response time, as its user sees it, exceeds that of an ideal scheduler, under which no item waits and nothing costs time.
The last column leaves out the user's way to the dispatcher and back.
`

func defineDispatch(flags *flag.FlagSet) measurement {
	workers := count(flags, "workers", queuesim.Usual.Workers, 100_000, "the simulated workers")
	items := count(flags, "items", 200_000, 100_000_000, "the items for each row")

	return func(t *trial, out io.Writer) {
		rows := table{{"LOAD", "ITEMS IN A BATCH", "DURATIONS", "P50", "P95", "P99", "P50 AT THE DISPATCHER"}}
		for _, row := range []struct {
			percent, items int
			varied         bool
		}{{80, 1, false}, {80, 10, false}, {80, 100, false}, {80, 10, true}, {80, 100, true}, {90, 10, false}, {95, 10, false}} {
			model := queuesim.Usual
			model.Workers, model.Load, model.Varied = *workers, float64(row.percent)/100, row.varied
			model.Items, model.Batches = row.items, max(1, *items/row.items)

			result := queuesim.Run(model, 1)
			durations := map[bool]string{false: "equal", true: "exponential"}[row.varied]
			cells := []string{fmt.Sprintf("%d%%", row.percent), strconv.Itoa(row.items), durations}
			for _, percent := range []int{50, 95, 99} {
				cells = append(cells, fmt.Sprintf("+%.1f%%", 100*result.Excess(result.Response, percent)))
			}
			rows.add(append(cells, fmt.Sprintf("+%.1f%%", 100*result.Excess(result.Inner, 50)))...)
		}

		usual := queuesim.Usual
		rows.print(t, out, dispatchMethod, *workers, *items, usual.Duration, usual.Hop, usual.Commit, usual.Decision, usual.Spawn)
	}
}
