package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// These are the example's.
const (
	dataShards   = 24
	shardOverlap = time.Second
)

// shardReader reads one data shard after another, each where the manager says that it is.
type shardReader struct {
	manager string
	client  http.Client
}

func (r *shardReader) get(ctx context.Context, address, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := r.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s%s answers %s", address, path, response.Status)
	}
	return io.ReadAll(response.Body)
}

func (r *shardReader) addresses(ctx context.Context) (addresses []string, err error) {
	text, err := r.get(ctx, r.manager, "/map")
	if err == nil {
		err = json.Unmarshal(text, &addresses)
	}
	return addresses, err
}

// sweep reads every data shard. The manager keeps a map good for the overlap, so only a
// reader that a busy machine has held up for longer is excused a failure, and it then asks again.
func (r *shardReader) sweep(ctx context.Context) (late int, _ error) {
	asked := time.Now()
	addresses, err := r.addresses(ctx)

	for shard := 0; shard < dataShards && err == nil; {
		if addresses[shard] == "" {
			return late, fmt.Errorf("data shard %d is not served: it has no task", shard)
		}

		switch _, failure := r.get(ctx, addresses[shard], "/shards/"+strconv.Itoa(shard)); {
		case failure == nil:
			shard++
		case time.Since(asked) < shardOverlap:
			return late, fmt.Errorf("data shard %d is not served: %w", shard, failure)
		default:
			late, asked = late+1, time.Now()
			addresses, err = r.addresses(ctx)
		}
	}
	return late, err
}

func (r *shardReader) balanced(ctx context.Context, tasks int) error {
	addresses, err := r.addresses(ctx)
	held := map[string]int{}
	for _, address := range addresses {
		held[address]++
	}
	for address, count := range held {
		if address == "" || count != dataShards/tasks {
			return fmt.Errorf("the tasks hold %v", held)
		}
	}
	return err
}

func TestEveryDataShardIsServedThroughAnUpdateAndADrain(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 3)
	run := []string{"job", "run", example(t, "shardmanager/shardmanager.hcl"), "-var", "program=" + buildExample(t, c, "shardmanager")}
	c.Twine(run...)

	manager := c.Job("shard-manager").Tasks[0]
	reader := &shardReader{manager: net.JoinHostPort(manager.Address, strconv.Itoa(manager.Ports["http"]))}
	reader.client = http.Client{Transport: &http.Transport{}, Timeout: harness.Patience}
	c.Await("the data shards are balanced", func() error { return reader.balanced(t.Context(), 4) })

	ctx, cancel := context.WithCancel(t.Context())
	var reading sync.WaitGroup
	t.Cleanup(func() { cancel(); reading.Wait() })

	sweeps, late := 0, 0
	reading.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			excused, err := reader.sweep(t.Context())
			if sweeps, late = sweeps+1, late+excused; err != nil && ctx.Err() == nil {
				t.Error(err)
				return
			}
		}
	})

	c.Twine(append(run, "-var", "release=2")...)
	tasks := c.Job("store").Tasks
	drained := tasks[slices.IndexFunc(tasks, func(task structs.TaskStatus) bool { return task.Machine != manager.Machine })].Machine
	c.Twine("machine", "drain", drained)

	for _, task := range c.AwaitJob("store", "is healthy", allHealthy).Tasks {
		if task.Version != 2 || task.Machine == drained {
			t.Errorf("after the update and the drain of %s, a task is %+v", drained, task)
		}
	}
	c.Await("the data shards are balanced again", func() error { return reader.balanced(t.Context(), 4) })

	cancel()
	reading.Wait()
	checkNoEvents(t, c, "task.forced")
	t.Logf("%d reads through %d stops, of which %d had a map that was too old",
		sweeps*dataShards, len(c.Events(structs.EventQuery{Type: "task.stopping"})), late)
}
