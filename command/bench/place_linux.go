package main

import (
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/twine/twine/command/bench/contest"
	"github.com/twine/twine/structs"
)

const (
	tasksPerJob = 100
	byAPI       = "Twine"
	byCLI       = "Twine, by job run"
)

const placeMethod = `
Medians of %d interleaved runs, each on a new cluster with %d empty machines. The clock runs from the first submission
until the API shows the last placement, or the last task as running. %d requests are under way at once; "job run" is one
command with one file, and its start counts. Every placement is checked afterwards. MEMORY is the peak resident size of a
server. LATENCY is the median of %d jobs of one task that follow, one at a time, from submission until the API shows it placed.
Twine has TLS, tokens and default spread, and its simulated machines are sent their tasks, report them and beat. The peers'
machines are only records. Nomad has no TLS, ACL or spread. Kubernetes takes a write for each pod. All of them fsync.
`

// round is one kind of work, and who gets it.
type round struct {
	contest.Work

	systems []string
	results map[string][]contest.Result
}

func (r *round) String() string {
	return fmt.Sprintf("%d jobs of %d, %s", r.Jobs, r.Tasks, serversName(r.Servers))
}

func definePlace(flags *flag.FlagSet) measurement {
	machines := count(flags, "machines", 5000, 100_000, "how many machines there are")
	jobs := count(flags, "jobs", 200, 10_000, "how many jobs of 100 tasks there are")
	samples := count(flags, "samples", 100, 10_000, "how many jobs are timed on the loaded cluster")
	runs := count(flags, "runs", 3, 100, "how often each system is run")
	programs := flags.String("peers", "", "the `DIR` with nomad, etcd, kube-apiserver and kube-scheduler; without it, Twine runs alone")
	only := count(flags, "round", 0, 3, "run only the first, second or third kind of work, by its `NUMBER`")

	return func(t *trial, out io.Writer) {
		rounds := []*round{
			{Work: contest.Work{Servers: 1, Jobs: *jobs, Tasks: tasksPerJob}, systems: []string{byAPI, byCLI, nomad, kubernetes}},
			{Work: contest.Work{Servers: 3, Jobs: *jobs, Tasks: tasksPerJob}, systems: []string{byAPI, nomad}},
			{Work: contest.Work{Servers: 1, Jobs: *jobs * tasksPerJob / 2, Tasks: 1}, systems: []string{byAPI, byCLI, nomad}},
		}
		if *only > 0 {
			rounds = rounds[*only-1 : *only]
		}
		for _, r := range rounds {
			r.Machines, r.Samples, r.results = *machines, *samples, map[string][]contest.Result{}
			if *programs == "" {
				r.systems = slices.DeleteFunc(r.systems, isPeer)
			}
		}

		driver := buildPeers(t, *programs)
		for range *runs {
			for _, r := range rounds {
				r.run(t, driver)
			}
		}

		rows := table{{"WORK", "SYSTEM", "PLACED/S", "RANGE", "TWINE IS", "ALL RUNNING", "MEMORY", "OF TWINE'S", "LATENCY", "OF TWINE'S"}}
		for _, r := range rounds {
			r.report(&rows)
		}
		rows.print(t, out, placeMethod, *runs, *machines, contest.Submitters, *samples)
	}
}

func (r *round) run(t *trial, driver peers) {
	for _, system := range r.systems {
		t.part(fmt.Sprintf("%v: %s", r, system), func(t *trial) {
			var result contest.Result
			if isPeer(system) {
				result = driver.run(t, system, r.Work)
			} else {
				result = placeWithTwine(t, r.Work, system == byCLI)
			}
			t.Logf("  %+v", result)
			r.results[system] = append(r.results[system], result)
		})
	}
}

func (r *round) report(rows *table) {
	twine := r.median(byAPI)
	rate := func(taken time.Duration) string { return fmt.Sprintf("%.0f", float64(r.Jobs*r.Tasks)/taken.Seconds()) }

	for _, system := range r.systems {
		own, running := r.median(system), "-"
		if own.Running > 0 {
			running = seconds(own.Running)
		}

		placed := column(r.results[system], func(result contest.Result) time.Duration { return result.Placed })
		rows.add(r.String(), system, rate(own.Placed), rate(slices.Max(placed))+"-"+rate(slices.Min(placed)), ratio(own.Placed, twine.Placed),
			running, mebibytes(own.PeakBytes), ratio(own.PeakBytes, twine.PeakBytes), milliseconds(own.Latency), ratio(own.Latency, twine.Latency))
	}
}

func (r *round) median(system string) contest.Result {
	results := r.results[system]
	return contest.Result{
		Placed:    contest.Percentile(column(results, func(result contest.Result) time.Duration { return result.Placed }), 50),
		Running:   contest.Percentile(column(results, func(result contest.Result) time.Duration { return result.Running }), 50),
		Latency:   contest.Percentile(column(results, func(result contest.Result) time.Duration { return result.Latency }), 50),
		PeakBytes: contest.Percentile(column(results, func(result contest.Result) uint64 { return result.PeakBytes }), 50),
	}
}

func column[V any](results []contest.Result, of func(contest.Result) V) (values []V) {
	for _, result := range results {
		values = append(values, of(result))
	}
	return values
}

func placeWithTwine(t *trial, work contest.Work, cli bool) (result contest.Result) {
	s := startSimulated(t, work.Servers)
	s.addFleet(work.Machines)
	machines, err := s.client.AllMachines(t.Context(), structs.MachineQuery{})
	t.check(err)
	file := s.WriteFile("jobs.hcl", jobFile(work))

	began := time.Now()
	if cli {
		s.Twine("job", "run", "-detach", file)
	} else {
		t.check(contest.Parallel(work.Jobs, contest.Submitters, func(number int) error {
			return s.submit(usualJob(contest.JobName(number), work.Tasks))
		}))
	}
	s.awaitJobs(isPlaced)
	result.Placed = time.Since(began)
	s.awaitJobs(isRunning)
	result.Running, result.PeakBytes = time.Since(began), s.peakBytes()

	samples, err := contest.Sample(work.Samples, func(name string) error { return s.place(usualJob(name, 1)) })
	t.check(err)
	result.Latency = contest.Percentile(samples, 50)
	s.checkPlacements(work, machines)
	return result
}

func jobFile(work contest.Work) string {
	const block = "job %q {\n  count = %d\n  command = [\"/bin/true\"]\n  resources {\n    cpu = %g\n    memory = \"%dMiB\"\n  }\n}\n"

	var text strings.Builder
	for number := range work.Jobs {
		fmt.Fprintf(&text, block, contest.JobName(number), work.Tasks, contest.TaskMillicores/1000.0, contest.TaskMiB)
	}
	return text.String()
}

// checkPlacements also holds Twine to its default spread: no two tasks of a job share a rack while another has none.
func (s *simulated) checkPlacements(work contest.Work, machines []structs.MachineSummary) {
	rackOf, racks := map[string]string{}, map[string]bool{}
	for _, machine := range machines {
		rackOf[machine.Name], racks[machine.Topology] = machine.Topology, true
	}

	placements := map[string][]string{}
	for number, tasks := range s.tasksOf(work.Jobs) {
		job, used := contest.JobName(number), map[string]bool{}
		for _, task := range tasks {
			placements[job], used[rackOf[task.Machine]] = append(placements[job], task.Machine), true
		}
		if len(used) < min(work.Tasks, len(racks)) {
			s.t.Fatalf("%s is on only %d of %d racks", job, len(used), len(racks))
		}
	}
	s.t.check(work.Check(placements, func(name string) bool { return rackOf[name] != "" }))
}
