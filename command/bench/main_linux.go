package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/twine/twine/command/e2e/harness"
)

// The most that the agents are given room for.
const (
	maxJobs  = 500
	maxTasks = 500
)

// settings say how much to measure.
type settings struct {
	jobs, tasks int
	settle      time.Duration
	// containers, unless it is 0, chooses the benchmark of containers, and says how many to weigh.
	containers int
}

func main() {
	os.Exit(harness.Main(func() int {
		var chosen settings
		flag.IntVar(&chosen.jobs, "jobs", 200, "how many jobs to time on each cluster")
		flag.IntVar(&chosen.tasks, "tasks", 200, "how many tasks to find the cost of one from")
		flag.DurationVar(&chosen.settle, "settle", 15*time.Second, "how long an agent rests before its memory is read")
		flag.IntVar(&chosen.containers, "containers", 0, "measure containers instead, and find the disk cost of so many")
		flag.Parse()

		if chosen.jobs < 1 || chosen.jobs > maxJobs || chosen.tasks < 1 || chosen.tasks > maxTasks ||
			chosen.containers < 0 || chosen.containers > maxTasks || flag.NArg() > 0 {
			fmt.Fprintf(os.Stderr, "give 1 to %d -jobs, 1 to %d -tasks or -containers, and no argument\n", maxJobs, maxTasks)
			return 2
		}
		if !run(chosen, os.Stdout, os.Stderr) {
			return 1
		}
		return 0
	}))
}

// run measures one cluster at a time, and prints the report if all went well.
func run(chosen settings, out, progress io.Writer) bool {
	if chosen.containers > 0 {
		return attempt(progress, func(t *trial) { measureContainers(t, chosen, out) })
	}
	found := report{settings: chosen}

	for _, servers := range []int{1, 3} {
		_, _ = fmt.Fprintf(progress, "Timing %d jobs with %s.\n", chosen.jobs, serversName(servers))
		measure := func(t *trial) { found.starts = append(found.starts, timeStarts(t, servers, chosen.jobs)) }
		if !attempt(progress, measure) {
			return false
		}
	}

	switches := min(chosen.jobs, maxSwitches)
	_, _ = fmt.Fprintf(progress, "Timing %d jobs that each need a switch of profile.\n", switches)
	if !attempt(progress, func(t *trial) { found.switches = timeSwitches(t, switches) }) {
		return false
	}

	_, _ = fmt.Fprintf(progress, "Weighing an agent with no task and with %d.\n\n", chosen.tasks)
	return attempt(progress, func(t *trial) {
		found.memory = weighAgent(t, chosen)
		found.machine = describeMachine(t, found.memory.facts)
		t.check(found.print(out))
	})
}
