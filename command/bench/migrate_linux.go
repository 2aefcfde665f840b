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
	writePause               = 50 * time.Millisecond
)

const migrateMethod = `
Three servers, and one entitlement with %d tasks in jobs of %d, on a fleet of %d simulated machines. It migrates to a second
shard and back, while two clients submit one more job after another. One waits for each placement. Afterwards each of
those jobs must be there, and each earlier task must have the run that it had.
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
		s.awaitJobs(isComplete)
		before := slices.Concat(s.tasksOf(jobs)...)

		var rows table
		stopWriting := s.writeSteadily("write", func(job structs.Job) error { return s.submit(job) })
		stopPlacing := s.writeSteadily("place", s.place)
		for _, shard := range []string{"second", "first"} {
			rows.add("to shard "+shard, seconds(timed(func() { s.Twine("entitlement", "migrate", "default", "-shard", shard) })))
		}
		held, placed := stopWriting(), stopPlacing()

		s.awaitJobs(isRunning)
		all, err := s.client.AllJobs(t.Context(), "")
		t.check(err)
		restarted := 0
		for i, task := range slices.Concat(s.tasksOf(jobs)...) {
			if task.Run != before[i].Run {
				restarted++
			}
		}

		if lost := jobs + len(held) + len(placed) - len(all); lost != 0 || restarted > 0 {
			t.Fatalf("%d writes were lost, and %d tasks restarted", lost, restarted)
		}

		rows.add("writes meanwhile", strconv.Itoa(len(held)+len(placed)))
		rows.add("a write, p50 and worst", milliseconds(contest.Percentile(held, 50)), milliseconds(slices.Max(held)))
		rows.add("a write and its placement", milliseconds(contest.Percentile(placed, 50)), milliseconds(slices.Max(placed)))
		rows.print(t, out, migrateMethod, len(before), tasksPerJob, machines)
	}
}

// writeSteadily writes new jobs until it is stopped, and returns how long each took.
func (s *simulated) writeSteadily(prefix string, write func(structs.Job) error) (stop func() []time.Duration) {
	var taken []time.Duration
	var writing errgroup.Group
	ctx, cancel := context.WithCancel(s.t.Context())

	writing.Go(func() error {
		for ; ctx.Err() == nil || len(taken) == 0; time.Sleep(writePause) {
			job, began := usualJob(prefix+strconv.Itoa(len(taken)), 1), time.Now()
			job.Resources = structs.TaskResources{CPU: 1, Memory: 4 * structs.MiB}
			if err := write(job); err != nil {
				return err
			}
			taken = append(taken, time.Since(began))
		}
		return nil
	})

	return func() []time.Duration {
		cancel()
		s.t.check(writing.Wait())
		return taken
	}
}
