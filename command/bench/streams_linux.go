package main

import (
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twine/twine/command/bench/contest"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/server/liveness"
	"github.com/twine/twine/structs"
)

const (
	msbs = 5
	// verdictPeriod is more than a new leader waits for a machine before it declares it down.
	verdictPeriod = 20 * time.Second
	// Tasks of this size make the jobs take about every machine, and leave room for those of a lost MSB.
	mediumTaskCores, mediumTasksPerMachine = 6, 4
)

const streamsMethod = `
One server, and %d simulated machines in %d MSBs, each with an identity and an mTLS connection of its own. They beat as
agents do, and do not gossip. The server is killed with SIGKILL and started again at once, and no machine may be
declared down. Then an MSB's machines are killed. From the first verdict until that is mended,
jobs of one task are timed from submission until the API shows them placed.
`

func defineStreams(flags *flag.FlagSet) measurement {
	machines := count(flags, "machines", 5000, 15_000, "how many machines and connections there are")
	watch := flags.Duration("watch", verdictPeriod, "how long the server is watched at rest, and for verdicts after its restart")

	return func(t *trial, out io.Writer) {
		s, each := startSimulated(t, 1), max(1, *machines/msbs)
		var fleets []*harness.Program
		for number := range msbs {
			name := fmt.Sprint("msb", number)
			fleets = append(fleets, s.addFleet(each, "-streams", strconv.Itoa(each), "-prefix", name, "-topology", "msb="+name))
		}

		work := max(1, each*msbs*mediumTasksPerMachine/tasksPerJob)
		for number := range work {
			job := usualJob(contest.JobName(number), min(tasksPerJob, each*msbs))
			job.Resources.CPU = mediumTaskCores * 1000
			t.check(s.submit(job))
		}
		s.awaitJobs(isComplete)

		var rows table
		s.measureRest(&rows, *watch)
		s.measureRestart(&rows, fleets, *watch)
		s.measureLoss(&rows, fleets[0], work)
		rows.print(t, out, streamsMethod, each*msbs, msbs)
	}
}

func (s *simulated) measureRest(rows *table, watch time.Duration) {
	before := s.Servers[0].CPUTime()
	watched := timed(func() { time.Sleep(watch) })
	rows.add("the server's CPU at rest", fmt.Sprintf("%.3f cores", (s.Servers[0].CPUTime()-before).Seconds()/watched.Seconds()))
	rows.add("its peak memory", mebibytes(s.peakBytes()))
}

func (s *simulated) measureRestart(rows *table, fleets []*harness.Program, watch time.Duration) {
	var joined []int
	for _, fleet := range fleets {
		joined = append(joined, strings.Count(fleet.Stdout(), "Simulating"))
	}

	s.Servers[0].Kill()
	rows.add("from its restart until all have connected", seconds(timed(func() {
		s.Servers[0].Start()
		for i, fleet := range fleets {
			s.awaitJoined(fleet, joined[i]+1)
		}
	})))

	time.Sleep(watch)
	s.checkNoneDown()
}

func (s *simulated) measureLoss(rows *table, fleet *harness.Program, jobs int) {
	lost := func() (count int) {
		for _, task := range slices.Concat(s.tasksOf(jobs)...) {
			if strings.HasPrefix(task.Machine, "msb0-") || task.State != structs.TaskRunning {
				count++
			}
		}
		return count
	}
	rows.add("tasks in the MSB that is lost", strconv.Itoa(lost()))

	began := time.Now()
	fleet.Kill()
	s.Await("a machine is declared down", func() error { return harness.Expect(downInLog.MatchString(s.Servers[0].Output()), "none is") })
	rows.add("until a machine there is declared down", seconds(time.Since(began)))

	var latencies []time.Duration
	s.t.check(contest.Until(50*time.Millisecond, func() (bool, error) {
		latencies = append(latencies, timed(func() { s.t.check(s.place(usualJob(fmt.Sprint("probe-", len(latencies)), 1))) }))
		return len(latencies)%20 == 0 && lost() == 0, nil
	}))

	rows.add("the most verdicts at once, and the limit", strconv.Itoa(s.largestRound()), strconv.Itoa(liveness.MaxVerdicts))
	rows.add("until all of them run elsewhere", seconds(time.Since(began)))
	rows.add("a job placed meanwhile, p50 and worst", milliseconds(contest.Percentile(latencies, 50)), milliseconds(slices.Max(latencies)))
}

// largestRound returns the most verdicts that the server logged with no pause between them.
func (s *simulated) largestRound() (largest int) {
	var last time.Time
	size := 0
	for line := range strings.Lines(s.Servers[0].Output()) {
		if !downInLog.MatchString(line) {
			continue
		}

		at, err := time.Parse(time.RFC3339, strings.Fields(line)[0])
		if s.t.check(err); at.Sub(last) > liveness.JudgeInterval/10 {
			size = 0
		}
		last, size, largest = at, size+1, max(largest, size+1)
	}
	return largest
}
