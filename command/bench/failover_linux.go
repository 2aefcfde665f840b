package main

import (
	"flag"
	"io"
	"slices"
	"time"

	"github.com/twine/twine/command/bench/contest"
	"github.com/twine/twine/command/e2e/harness"
)

const failoverMachines = 100

const failoverMethod = `
Three servers and %d simulated machines. The shard's leader is killed with SIGKILL %d times, and each time is back before
the next. The clock runs from the signal, for a client that was talking to that server and submits a job of one task.
`

func defineFailover(flags *flag.FlagSet) measurement {
	kills := count(flags, "kills", 20, 1000, "how often the leader is killed")

	return func(t *trial, out io.Writer) {
		s := startSimulated(t, 3)
		s.addFleet(failoverMachines)
		t.check(s.place(usualJob("first", failoverMachines)))

		var placed []time.Duration
		for number := range *kills {
			leader := s.Leader()
			s.client = s.NewClient(append([]*harness.Member{leader}, s.Servers...)...)
			s.awaitJobs(isRunning)

			placed = append(placed, timed(func() {
				leader.Kill()
				t.check(s.place(usualJob(contest.JobName(number), 1)))
			}))
			leader.Start()
			s.AwaitWhole()
		}
		s.checkNoneDown()

		rows := table{
			{"", "MEDIAN", "BEST", "WORST"},
			{"until a job is placed", seconds(contest.Percentile(placed, 50)), seconds(slices.Min(placed)), seconds(slices.Max(placed))},
		}
		rows.print(t, out, failoverMethod, failoverMachines, *kills)
	}
}
