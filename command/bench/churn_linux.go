package main

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/bench/contest"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

const (
	churnPause    = 50 * time.Millisecond
	churnJobTasks = 20
)

const churnMethod = `
One server and %d simulated machines, with about %d jobs of up to %d tasks. Every %v one job is updated, scaled or restarted,
or is deleted and followed by one of a new name. Each row has the highest of the readings, one a second, since the row before.
`

// churn is the jobs that are there now.
type churn struct {
	*simulated

	jobs            []structs.Job
	created, writes int
}

func defineChurn(flags *flag.FlagSet) measurement {
	machines := count(flags, "machines", 1000, 100_000, "how many machines there are")
	duration := flags.Duration("duration", time.Hour, "how long it goes on")
	readings := count(flags, "readings", 12, 1000, "how many rows to print")

	return func(t *trial, out io.Writer) {
		c := &churn{simulated: startSimulated(t, 1)}
		c.addFleet(*machines)
		for range max(1, *machines/2) {
			c.jobs = append(c.jobs, c.create())
		}

		rows, began := table{{"AFTER", "WRITES", "MEMORY", "OF THAT ANONYMOUS", "SNAPSHOT", "DISK"}}, time.Now()
		for reading := 1; reading <= *readings; reading++ {
			after := *duration * time.Duration(reading) / time.Duration(*readings)
			rows.add(append([]string{after.String()}, c.runUntil(began.Add(after))...)...)
			t.Logf("%q", rows[reading])
		}

		c.awaitJobs(isRunning)
		rows.print(t, out, churnMethod, *machines, len(c.jobs), 2*churnJobTasks, churnPause)
	}
}

func (c *churn) create() structs.Job {
	job := usualJob(contest.JobName(c.created), churnJobTasks)
	job.Resources.CPU, c.created = 2000, c.created+1
	c.t.check(c.submit(job))
	return job
}

func (c *churn) change() (err error) {
	ctx, job := c.t.Context(), &c.jobs[rand.N(len(c.jobs))]
	id := harness.JobID(job.Name)

	switch c.writes++; rand.N(4) {
	case 0:
		job.Env = map[string]string{"BUILD": strconv.Itoa(c.writes)}
		err = c.submit(*job)
	case 1:
		_, err = c.client.ScaleJob(ctx, id, structs.ScaleJobRequest{Count: new(1 + rand.N(2*churnJobTasks))}, api.WriteOptions{})
	case 2:
		_, err = c.client.RestartJob(ctx, id, structs.RestartJobRequest{Indexes: []int{0}}, api.WriteOptions{})
	default:
		_, err = c.client.DeleteJob(ctx, id, api.WriteOptions{})
		*job = c.create()
	}
	return err
}

func (c *churn) runUntil(end time.Time) (cells []string) {
	server := c.Servers[0]
	var memory, anonymous, snapshot, disk uint64

	for pace, reading := time.Tick(churnPause), (time.Time{}); time.Now().Before(end) || memory == 0; <-pace {
		if c.t.check(c.change()); time.Since(reading) < time.Second {
			continue
		}

		status, err := server.Status()
		c.t.check(err)
		memory, anonymous, reading = max(memory, status.VmRSS), max(anonymous, status.RssAnon), time.Now()
		snapshot, disk = max(snapshot, largestSnapshot(server.DataDir)), max(disk, uint64(diskUse(c.t, server.DataDir)))
	}
	return []string{
		strconv.Itoa(c.writes), mebibytes(memory), mebibytes(anonymous), fmt.Sprintf("%.1f MiB", float64(snapshot)/mebibyte), mebibytes(disk),
	}
}

func largestSnapshot(dataDir string) uint64 {
	sizes := []uint64{0}
	paths, _ := filepath.Glob(filepath.Join(dataDir, "server", "groups", "*", "snapshots", "*", "state.bin"))
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			sizes = append(sizes, uint64(info.Size()))
		}
	}
	return slices.Max(sizes)
}
