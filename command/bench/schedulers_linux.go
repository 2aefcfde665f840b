package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/twine/twine/api/scheduler"
	"github.com/twine/twine/command/bench/contest"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

const (
	rivalSchedulers = 8
	// slotsPerMachine is how many of the tasks fill a machine.
	slotsPerMachine = 16
)

const schedulersMethod = `
Three servers, and %d simulated machines that start in the free pool. Eight jobs of one entitlement fill them exactly, with
%d tasks. One scheduler places all eight, or eight place one each: each is a client of its own, over HTTPS, with its own copy
of the state. It commits up to %d placements at a time, each on the first machine with room from a random one on, and first
thinks for the given time about each. Afterwards every task must be placed, and no machine may have more than it offers.
Fairness is the least and the most that any scheduler had placed, of its own tasks, when the first had finished.
`

func defineSchedulers(flags *flag.FlagSet) measurement {
	machines := count(flags, "machines", 1000, 100_000, "how many machines there are")
	batch := count(flags, "batch", 50, structs.MaxChoices, "the most placements in one commit")
	think := flags.Duration("think", time.Millisecond, "the time that a slow scheduler takes over each task")

	return func(t *trial, out io.Writer) {
		var rows table
		rows.add("schedulers", "thought", "placements a second", "against one", "conflict rate", "fairness")

		for _, thought := range []time.Duration{0, *think} {
			var alone time.Duration
			for _, schedulers := range []int{1, rivalSchedulers} {
				t.part(fmt.Sprintf("%d schedulers, with %s of thought", schedulers, thought), func(t *trial) {
					r := &rivalry{simulated: startSimulated(t, 3), machines: *machines, batch: *batch, thought: thought}
					took, fairness := r.run(schedulers)
					if schedulers == 1 {
						alone = took
					}

					placed, conflicts := r.tasks(), r.conflicts.Load()
					rows.add(strconv.Itoa(schedulers), thought.String(), fmt.Sprintf("%.0f", float64(placed)/took.Seconds()), ratio(alone, took),
						fmt.Sprintf("%.1f%%", 100*float64(conflicts)/float64(int64(placed)+conflicts)), fairness)
				})
			}
		}
		rows.print(t, out, schedulersMethod, *machines, *machines*slotsPerMachine, *batch)
	}
}

// rivalry is one run of schedulers against one entitlement.
type rivalry struct {
	*simulated
	machines, batch int
	thought         time.Duration

	conflicts atomic.Int64
}

func (r *rivalry) tasks() int { return r.machines * slotsPerMachine }

// run returns the time from the jobs' submission until all their tasks are placed.
func (r *rivalry) run(schedulers int) (took time.Duration, fairness string) {
	r.addFleet(r.machines)
	ctx, cancel := context.WithTimeout(r.t.Context(), longWait)
	defer cancel()

	placed, share := make([]atomic.Int64, schedulers), int64(r.tasks()/schedulers)
	running, ctx := errgroup.WithContext(ctx)
	var ready atomic.Int64
	for number := range schedulers {
		config := scheduler.Config{Name: "s" + strconv.Itoa(number), Lease: time.Minute, Logger: slog.New(slog.DiscardHandler)}
		client, decide := r.NewClient(r.Servers[number%len(r.Servers)]), r.policy(&placed[number], &ready)
		running.Go(func() error { return scheduler.Run(ctx, client, config, decide) })
	}
	r.Await("each scheduler has its copy", func() error { return harness.Expect(ready.Load() == int64(schedulers), "%d have", ready.Load()) })

	took = timed(func() {
		r.t.check(r.submit(r.jobs(schedulers)...))
		r.t.check(contest.Until(time.Millisecond, func() (bool, error) {
			counts := make([]int64, schedulers)
			for i := range placed {
				counts[i] = placed[i].Load()
			}
			if fairness == "" && slices.Max(counts) >= share {
				fairness = fmt.Sprintf("%d%% to 100%%", 100*slices.Min(counts)/share)
			}
			return slices.Min(counts) >= share, context.Cause(ctx)
		}))
	})

	cancel()
	r.t.check(running.Wait())
	r.checkBooks()
	return took, fairness
}

func (r *rivalry) jobs(schedulers int) (jobs []structs.Job) {
	for number := range rivalSchedulers {
		job := usualJob(contest.JobName(number), r.tasks()/rivalSchedulers)
		job.Resources.CPU, job.Resources.Memory = contest.MachineCores*structs.Core/slotsPerMachine, 64*structs.MiB
		job.Scheduler = &structs.JobScheduler{Name: "s" + strconv.Itoa(number%schedulers)}
		jobs = append(jobs, job)
	}
	return jobs
}

func (r *rivalry) policy(placed, ready *atomic.Int64) scheduler.Decide {
	first := true
	return func(ctx context.Context, round *scheduler.Round) error {
		if first {
			first = false
			ready.Add(1)
		}

		machines, chosen := round.Machines(), 0
		for task := range round.Waiting() {
			for i, start := 0, rand.IntN(len(machines)); i < len(machines); i++ {
				if machine := machines[(start+i)%len(machines)]; round.Fits(task, machine) {
					round.Place(task, machine)
					break
				}
			}
			if chosen++; chosen == r.batch {
				break
			}
		}

		time.Sleep(time.Duration(chosen) * r.thought)
		result, err := round.Commit(ctx)
		placed.Add(int64(result.Placed))
		r.conflicts.Add(int64(len(result.Conflicts)))
		return err
	}
}

// checkBooks counts the tasks on each machine from the jobs' own statuses, and not from the servers' sums.
func (r *rivalry) checkBooks() {
	tasksOn := map[string]int{}
	for _, task := range slices.Concat(r.tasksOf(rivalSchedulers)...) {
		if tasksOn[task.Machine]++; task.Machine == "" || tasksOn[task.Machine] > slotsPerMachine {
			r.t.Fatalf("task %d has the machine %q, with %d tasks of %d", task.Index, task.Machine, tasksOn[task.Machine], slotsPerMachine)
		}
	}
}
