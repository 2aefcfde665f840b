package e2e

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/scheduler"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func TestTheLocalitySchedulerPutsEachTaskBesideItsData(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 0)
	blocks := []string{"2", "0 3", "1"}
	for _, held := range blocks {
		c.AddAgent("-label", "data.logs="+held)
	}
	c.AwaitWhole()

	file := example(t, "locality/locality.hcl")
	c.Twine("job", "run", file, "-var", "program="+buildExample(t, c, "locality"), "-var", "patience=1h")
	for index, holder := range []int{1, 2, 0, 1} {
		equal(t, fmt.Sprint("the machine of task ", index), c.Job("scan").Tasks[index].Machine, c.Agents[holder].Name)
	}
	c.Twine("scheduler", "list").Says("locality", "active")

	c.Twine("job", "stop", "locality")
	c.Twine("job", "scale", "scan", "5", "-detach")
	c.Twine("job", "explain", "scan").Says("Waiting for scheduler locality: 1 task", "has been away since", "built-in takes over at")
}

// firstFit runs an instance that preempts where it must, until stop is called.
func firstFit(t *testing.T, c *harness.Cluster, instance string, measured *atomic.Bool) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	config, client := scheduler.Config{Name: "own", Instance: instance, Logger: slog.New(slog.DiscardHandler)}, c.NewClient()

	decide := func(ctx context.Context, round *scheduler.Round) error {
		for _, machine := range round.Machines() {
			measured.Store(measured.Load() || machine.Used.Memory > 0)
			for task := range round.Waiting() {
				if victims, enough := round.Victims(task, machine); enough {
					round.Place(task, machine, victims...)
				}
			}
		}
		_, err := round.Commit(ctx)
		return err
	}

	var running sync.WaitGroup
	running.Go(func() {
		if err := scheduler.Run(ctx, client, config, decide); err != nil {
			t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func TestAStandbyTakesOverFromASilentInstanceAndPreempts(t *testing.T) {
	t.Parallel()
	c, id := harness.Start(t, 1, 1), structs.SchedulerID{Name: "own"}
	const whole = "resources {\ncpu = 2\nmemory = \"32MiB\"\n}"

	silent, err := c.Client().RegisterScheduler(t.Context(), id,
		structs.RegisterSchedulerRequest{Instance: "silent", Lease: 2 * structs.MinSchedulerLease}, api.WriteOptions{})
	must(t, err)

	var measured atomic.Bool
	stop := firstFit(t, c, "standby", &measured)
	c.RunJobs(job(c, "low", idle, whole, quickly, "priority = 10", `scheduler { name = "own" }`)).Exits(0)
	c.Await("the copy has the machine's use", func() error { return harness.Expect(measured.Load(), "it has none") })
	c.RunJobs(job(c, "high", idle, whole, quickly, "priority = 90", `scheduler { name = "own" }`)).Exits(0)
	equal(t, "the tasks of the victim", c.Job("low").Placed, 0)

	late := structs.CommitPlacementsRequest{Fence: silent.Fence, Placements: []structs.Choice{{Job: "low", Machine: c.Agents[0].Name}}}
	_, err = c.Client().CommitPlacements(t.Context(), id, late, api.WriteOptions{})
	equal(t, "the answer to the silent instance", structs.CodeOf(err), structs.CodeConflict)

	stop()
	var story []string
	for _, event := range c.Events(structs.EventQuery{}) {
		if strings.HasPrefix(event.Type, "scheduler.") || slices.Contains([]string{"task.reserved", "task.stopping"}, event.Type) {
			story = append(story, event.Type)
		}
	}
	equalLists(t, "the events", story,
		strings.Fields("scheduler.registered scheduler.lapsed scheduler.registered task.reserved task.stopping scheduler.resigned"))
	equal(t, "the running tasks without a scheduler", c.Job("high").Running, 1)
}
