package main

import (
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/bench/contest"
	"github.com/twine/twine/structs"
)

const (
	// Two large tasks fill a machine, apart from room for the small ones that are timed.
	tasksPerMachine = 2
	largeTaskCores  = 15
	// largestShare is the percentage of the machines that the first shard holds.
	largestShare = 17

	jobsPerRequest = 50
)

const scaleMethod = `
One server with %d shards, and one simulated fleet on one stream. Each shard has one entitlement, whose jobs of %d tasks
fill its quota of machines with %d tasks each. "A job" is %d more of %d small tasks, one at a time and in each entitlement in
turn, from submission until the API shows every placement. The lists are the commands, from start to exit.
`

// figure is a row of the report, for one size.
type figure struct {
	title, text string
	value       int64
}

type figures []figure

func (f *figures) number(title string, value int) {
	*f = append(*f, figure{title, strconv.Itoa(value), int64(value)})
}

func (f *figures) time(title string, taken time.Duration, show func(time.Duration) string) {
	*f = append(*f, figure{title, show(taken), int64(taken)})
}

func defineScale(flags *flag.FlagSet) measurement {
	machines := count(flags, "machines", 1_000_000, 1_000_000, "how many machines there are at full size")
	shards := count(flags, "shards", 20, 64, "how many shards there are")
	samples := count(flags, "samples", 200, 10_000, "how many jobs are timed on the loaded cluster")
	rest := flags.Duration("rest", 5*time.Second, "how long the server's CPU at rest is watched")

	return func(t *trial, out io.Writer) {
		var sizes []figures
		for _, size := range []int{max(1, *machines/10), *machines} {
			t.part(fmt.Sprintf("%d machines.", size), func(t *trial) { sizes = append(sizes, measureScale(t, size, *shards, *samples, *rest)) })
		}

		rows := table{{"", "A TENTH", "FULL SIZE", "GROWTH"}}
		for i, tenth := range sizes[0] {
			rows.add(tenth.title, tenth.text, sizes[1][i].text, ratio(sizes[1][i].value, tenth.value))
		}
		rows.print(t, out, scaleMethod, *shards, tasksPerJob, tasksPerMachine, *samples, tasksPerJob)
	}
}

func measureScale(t *trial, machines, shards, samples int, rest time.Duration) (found figures) {
	s := startSimulated(t, 1)
	server := s.Servers[0]
	step := func(title string, work func()) {
		taken := timed(work)
		t.Logf("  %s: %s, %s", title, seconds(taken), mebibytes(s.peakBytes()))
		found.time(title, taken, seconds)
	}

	step("joining the machines", func() { s.addFleet(machines, "-regions", "1", "-datacenters", "4", "-msbs", "15") })
	teams := s.addTeams(machines, shards)
	step("placing the tasks", func() {
		s.fill(teams)
		s.awaitJobs(isPlaced)
	})
	step("and then running them", func() { s.awaitJobs(isRunning) })
	found.time("the server's CPU until then", server.CPUTime(), seconds)
	s.countLoad(&found)

	s.awaitJobs(isComplete)
	before := server.CPUTime()
	watched := timed(func() { time.Sleep(rest) })
	found.time("its CPU at rest, each second", time.Duration(float64(server.CPUTime()-before)/watched.Seconds()), milliseconds)

	turn := 0
	latencies, err := contest.Sample(samples, func(name string) error {
		job := usualJob(name, min(tasksPerJob, *teams[turn%len(teams)].Quotas[0].Machines))
		job.Entitlement, turn = teams[turn%len(teams)].Name, turn+1
		return s.place(job)
	})
	t.check(err)
	found.time("a job placed, p50", contest.Percentile(latencies, 50), milliseconds)
	found.time("a job placed, p99", contest.Percentile(latencies, 99), milliseconds)

	for _, list := range []string{"job list", "shard list", "entitlement list", "machine list", "machine list -json"} {
		step(list, func() { s.Twine(strings.Fields(list)...) })
	}
	s.checkNoneDown()
	return append(found, figure{"the server's peak memory", mebibytes(s.peakBytes()), int64(s.peakBytes())})
}

// addTeams gives each shard an entitlement, and those all the machines. A new entitlement goes to the emptiest shard.
func (s *simulated) addTeams(machines, shards int) (teams []structs.Entitlement) {
	for number := range shards {
		share := machines / (shards - number)
		if number == 0 && shards > 1 {
			share = machines * largestShare / 100
		}
		machines -= share

		team := structs.Entitlement{Name: structs.DefaultEntitlement, Quotas: []structs.Quota{{Machines: &share}}}
		if number > 0 {
			team.Name = fmt.Sprintf("team%02d", number)
			s.addShard(team.Name)
		}
		_, err := s.client.ApplyEntitlements(s.t.Context(),
			structs.ApplyEntitlementsRequest{Entitlements: []structs.Entitlement{team}}, api.WriteOptions{})
		s.t.check(err)
		teams = append(teams, team)
	}
	return teams
}

// fill submits, for all the teams at once, the jobs that use up their quotas.
func (s *simulated) fill(teams []structs.Entitlement) {
	s.t.check(contest.Parallel(len(teams), len(teams), func(number int) error {
		var jobs []structs.Job
		for left := *teams[number].Quotas[0].Machines * tasksPerMachine; left > 0; left -= tasksPerJob {
			job := usualJob(contest.JobName(len(jobs)), min(left, tasksPerJob))
			job.Entitlement, job.Resources.CPU = teams[number].Name, largeTaskCores*1000
			jobs = append(jobs, job)
		}

		for part := range slices.Chunk(jobs, jobsPerRequest) {
			if err := s.submit(part...); err != nil {
				return err
			}
		}
		return nil
	}))
}

// countLoad asks the cluster what it holds, and fails if a shard has nothing.
func (s *simulated) countLoad(found *figures) {
	shards, _, err := s.client.Shards(s.t.Context(), api.ReadOptions{})
	s.t.check(err)
	jobs, err := s.client.AllJobs(s.t.Context(), "")
	s.t.check(err)

	var machines, largest, running int
	for _, shard := range shards {
		if machines, largest = machines+shard.Machines, max(largest, shard.Machines); shard.Tasks == 0 {
			s.t.Fatalf("shard %s has no task", shard.Name)
		}
	}
	for _, job := range jobs {
		running += job.Running
	}

	found.number("machines in shards", machines)
	found.number("in the largest shard", largest)
	found.number("running tasks", running)
}
