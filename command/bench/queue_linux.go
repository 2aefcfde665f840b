package main

import (
	"flag"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/bench/contest"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

const queueMethod = `
One server, and one agent with the dispatcher and a worker of %d slots. Submit to start is of %d single items, one after another:
from before the Go client's request until the item, which is date, has read the clock. A rate is of %d times true, from before the request
until the client hears that all have ended, or for xargs -n 1 -P with as many slots. Each rate is the median of %d runs, which take turns.
`

var benchQueue = structs.QueueID{Entitlement: structs.DefaultEntitlement, Name: "q"}

func defineQueue(flags *flag.FlagSet) measurement {
	slots := count(flags, "slots", 2*runtime.NumCPU(), structs.MaxWorkerItems, "the items that run at once")
	samples := count(flags, "samples", 500, 100_000, "the single items")
	items := count(flags, "items", 10_000, structs.MaxItemsPerRequest, "the items for a rate")
	runs := count(flags, "runs", 3, 100, "how often each rate is measured")

	return func(t *trial, out io.Writer) {
		c := harness.Start(t, 1, 0)
		c.AddAgent("-cpu", "128", "-memory", "128GiB")
		c.AwaitWhole()
		c.Twine("queue", "create", "q", "-max-workers", "1",
			"-cpu", (structs.CPU(*slots) * structs.DefaultItemCPU).String(), "-memory", (structs.Bytes(*slots) * structs.DefaultItemMemory).String())

		drainQueue(t, c.Client(), *slots)
		var starts, ofQueue, ofXargs []time.Duration
		for range *samples {
			starts = append(starts, timeToStart(t, c.Client()))
		}
		for range *runs {
			ofQueue, ofXargs = append(ofQueue, drainQueue(t, c.Client(), *items)), append(ofXargs, drainXargs(t, *slots, *items))
		}

		queue, xargs := contest.Percentile(ofQueue, 50), contest.Percentile(ofXargs, 50)
		rate := func(took time.Duration) string { return fmt.Sprintf("%.0f", float64(*items)/took.Seconds()) }
		rows := table{
			{"", "P50", "P90", "P99"}, append([]string{"submit to start"}, percentiles(starts)...), {},
			{"", "QUEUE", "XARGS", "QUEUE/XARGS"}, {"true, a second", rate(queue), rate(xargs), fmt.Sprintf("%.2f", float64(xargs)/float64(queue))},
		}
		rows.print(t, out, queueMethod, *slots, *samples, *items, *runs)
	}
}

func timeToStart(t *trial, client *api.Client) time.Duration {
	request := structs.SubmitItemsRequest{Items: []structs.ItemSpec{{Command: []string{"date", "+%s%N"}}}}
	began := time.Now()
	submitted, err := client.SubmitItems(t.Context(), benchQueue, request, api.WriteOptions{})
	t.check(err)

	var text []byte
	for piece := (structs.ItemOutput{}); !piece.Done; {
		piece, err = client.ItemOutput(t.Context(), benchQueue, submitted.First, piece.Next, structs.MaxQueueWait)
		t.check(err)
		for _, chunk := range piece.Chunks {
			text = append(text, chunk.Data...)
		}
	}

	nanoseconds, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	t.check(err)
	return time.Unix(0, nanoseconds).Sub(began)
}

func drainQueue(t *trial, client *api.Client, items int) time.Duration {
	request := structs.SubmitItemsRequest{Items: slices.Repeat([]structs.ItemSpec{{Command: []string{"true"}}}, items)}
	return timed(func() {
		submitted, err := client.SubmitItems(t.Context(), benchQueue, request, api.WriteOptions{})
		batch := submitted.Batch
		for err == nil && batch.Items.Open() > 0 {
			batch, err = client.Batch(t.Context(), benchQueue, batch.Name, structs.MaxQueueWait)
		}

		if t.check(err); batch.Items.Succeeded != items {
			t.Fatalf("not all of %d items have succeeded: %+v", items, batch.Items)
		}
	})
}

func drainXargs(t *trial, slots, items int) time.Duration {
	command := exec.CommandContext(t.Context(), "xargs", "-n", "1", "-P", strconv.Itoa(slots), "true")
	// An item has as short a search path and as small an environment.
	command.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	command.Stdin = strings.NewReader(strings.Repeat("x\n", items))
	return timed(func() { t.check(command.Run()) })
}
