package command

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// fewJobs is how many jobs are followed and reported one by one. More are summed up.
const fewJobs = 8

// waitOptions say how to wait for a change. The zero value waits to the end.
type waitOptions struct {
	detach  bool
	timeout time.Duration
	// plain never redraws, for a terminal that something else writes to as well.
	plain bool
	// stop says that the changes are to end every task.
	stop bool
	// removal waits for the jobs to be gone.
	removal bool
}

func waitOptionsOf(cmd *cli.Command) waitOptions {
	return waitOptions{detach: cmd.Bool("detach"), timeout: cmd.Duration("timeout")}
}

// await shows the progress of committed changes until each has ended.
func await(
	ctx context.Context, client *api.Client, out *console, changes []structs.JobChange, options waitOptions,
) error {
	if options.detach {
		return nil
	}

	waiting, cancel := within(ctx, options.timeout)
	defer cancel()

	tracker := newTracker(changes, options.removal, newProgress(out, options.plain))
	tracker.stop = options.stop
	err := tracker.follow(waiting, client)
	tracker.progress.finish(err != nil)

	switch failure := explainFailures(ctx, client, tracker.jobs); {
	case failure != nil:
		return failure
	case err == nil:
		tracker.conclude()
		return nil
	case waiting.Err() != nil:
		return stoppedWaiting(waiting, tracker.outlook())
	default:
		return cannotFollow(err)
	}
}

// follow feeds the tracker until every job has ended.
func (t *tracker) follow(ctx context.Context, client *api.Client) error {
	var watchers sync.WaitGroup
	defer watchers.Wait()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	w := watcher{client: client, updates: make(chan update)}
	var ids []structs.JobID
	for _, job := range t.jobs {
		ids = append(ids, job.change.JobID)
	}
	if len(ids) > fewJobs {
		watchers.Go(func() { w.watchList(ctx, ids) })
	} else {
		for _, id := range ids {
			watchers.Go(func() { w.watchJob(ctx, id) })
		}
	}

	// What has lasted long enough is shown even if no read brings news.
	ticker := time.NewTicker(refreshInterval)
	defer ticker.Stop()

	for t.open > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
			t.show()
		case update := <-w.updates:
			if err := t.observe(update); err != nil {
				return err
			}
		}
	}
	return nil
}

// explainFailures returns nil if no job has failed.
func explainFailures(ctx context.Context, client *api.Client, jobs []*trackedJob) error {
	var lines []string
	failed := 0
	for _, job := range jobs {
		if job.failure == "" {
			continue
		}
		if failed++; failed > fewJobs {
			continue
		}

		lines = append(lines, printable(fmt.Sprintf("%s: %s", job.change.JobID, job.failure)))
		if job.revert != nil {
			for _, line := range explainRevert(job) {
				lines = append(lines, "  "+printable(line))
			}
		}
		if job.summary.Rollout.State == structs.RolloutHalted {
			for _, line := range explainTasks(findCulprits(ctx, client, job.change.JobID), time.Now()) {
				lines = append(lines, "  "+printable(line))
			}
		}
	}

	if failed == 0 {
		return nil
	}
	if failed > fewJobs {
		lines = append(lines, fmt.Sprintf(`... and %d more; "twine job list" shows them`, failed-fewJobs))
	}
	return errors.New(strings.Join(lines, "\n"))
}

// findCulprits returns a few of the tasks that halted a rollout, reading no
// further than the first page with a failed one. If it cannot read, the
// rollout's own reason has to do.
func findCulprits(ctx context.Context, client *api.Client, id structs.JobID) []structs.TaskStatus {
	const most = 3

	var culprits []structs.TaskStatus
	options := api.ReadOptions{Limit: structs.MaxPageLimit}
	for {
		status, meta, err := client.JobStatus(ctx, id, options)
		if err != nil {
			return culprits
		}

		for _, task := range status.Tasks {
			if troubleOf(status.Type, task) >= troubleWaiting {
				culprits = append(culprits, task)
			}
		}
		culprits = worstFirst(status.Type, culprits)[:min(len(culprits), most)]

		options.Page = meta.NextPage
		if options.Page == "" || len(culprits) > 0 && troubleOf(status.Type, culprits[0]) == troubleFailed {
			return culprits
		}
	}
}
