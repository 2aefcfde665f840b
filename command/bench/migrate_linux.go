package main

import (
	"context"
	"flag"
	"io"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/twine/twine/command/bench/contest"
	"github.com/twine/twine/structs"
)

const (
	migrationTasksPerMachine = 20
	writePause               = 20 * time.Millisecond
)

const migrateMethod = `
Three servers, and one entitlement with %d tasks in jobs of %d, on a fleet of %d simulated machines. It migrates to a second
shard and back, while a client submits one more job after another, and waits for its placement. Afterwards each of those
jobs must be there, and each earlier task must have the run that it had.
`

func defineMigrate(flags *flag.FlagSet) measurement {
	tasks := count(flags, "tasks", 100_000, 1_000_000, "how many tasks the entitlement has")

	return func(t *trial, out io.Writer) {
		s, jobs := startSimulated(t, 3), max(1, *tasks/tasksPerJob)
		machines := jobs * tasksPerJob / migrationTasksPerMachine
		s.addFleet(machines)
		s.addShard("second")
		for number := range jobs {
			job := usualJob(contest.JobName(number), tasksPerJob)
			job.Resources.CPU = contest.MachineCores * 1000 / (migrationTasksPerMachine + 4)
			t.check(s.submit(job))
		}
		s.awaitJobs(func(job structs.JobSummary) bool { return job.Rollout.State == structs.RolloutComplete })
		before := slices.Concat(s.tasksOf(jobs)...)

		var rows table
		stop := s.writeSteadily()
		for _, shard := range []string{"second", "first"} {
			rows.add("to shard "+shard, seconds(timed(func() { s.Twine("entitlement", "migrate", "default", "-shard", shard) })))
		}
		held, placed := stop()

		s.awaitJobs(isRunning)
		all, err := s.client.AllJobs(t.Context(), "")
		t.check(err)
		restarted := 0
		for i, task := range slices.Concat(s.tasksOf(jobs)...) {
			if task.Run != before[i].Run {
				restarted++
			}
		}

		rows.add("writes meanwhile", strconv.Itoa(len(held)))
		rows.add("writes lost", strconv.Itoa(jobs+len(held)-len(all)))
		rows.add("tasks restarted", strconv.Itoa(restarted))
		rows.add("a write, p50 and worst", milliseconds(contest.Percentile(held, 50)), milliseconds(slices.Max(held)))
		rows.add("and its placement", milliseconds(contest.Percentile(placed, 50)), milliseconds(slices.Max(placed)))
		rows.print(t, out, migrateMethod, len(before), tasksPerJob, machines)
	}
}

// writeSteadily submits jobs until it is stopped, and returns how long each took to be acknowledged, and to be placed.
func (s *simulated) writeSteadily() (stop func() (held, placed []time.Duration)) {
	var held, placed []time.Duration
	var writing errgroup.Group
	ctx, cancel := context.WithCancel(s.t.Context())

	writing.Go(func() error {
		for ; ctx.Err() == nil || len(held) == 0; time.Sleep(writePause) {
			job, began := usualJob("write-"+strconv.Itoa(len(held)), 1), time.Now()
			job.Resources = structs.TaskResources{CPU: 1, Memory: 4 * structs.MiB}
			if err := s.submit(job); err != nil {
				return err
			}
			held = append(held, time.Since(began))

			if err := s.awaitPlaced(job); err != nil {
				return err
			}
			placed = append(placed, time.Since(began))
		}
		return nil
	})

	return func() ([]time.Duration, []time.Duration) {
		cancel()
		s.t.check(writing.Wait())
		return held, placed
	}
}
