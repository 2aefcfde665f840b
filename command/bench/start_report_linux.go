package main

import (
	"flag"
	"fmt"
	"io"
	"time"
)

// The most that the agents are given room for.
const maxJobs, maxTasks = 500, 500

const startMethod = `
Times: %d jobs of one task, one at a time, over HTTPS on loopback to each server in turn, with as many
agents as servers. The clock starts just before the API call, on an open connection. "Process running" is
when the task, a /bin/sh, has written to a FIFO as its first act. "Running in the API" is when the event
task.started reaches a client that follows events. Earlier jobs keep running. %d jobs go first, uncounted.
For a switch, a free machine is granted to an entitlement whose profile sets one sysctl to another value,
and the task reads that value first. The sysctl is a file under -host-root.

Memory: VmRSS after %v at rest. The sum counts the binary's pages twice, though the two processes share
them; ANONYMOUS is the sum without them. A task's cost is the growth from none to %d quiet tasks of one
job, divided by that number. It leaves out the task's own processes, the kernel's memory for its cgroups,
pipes and log files, health checks, and the servers' state.
`

func defineStart(flags *flag.FlagSet) measurement {
	jobs := count(flags, "jobs", 200, maxJobs, "how many jobs to time on each cluster")
	tasks := count(flags, "tasks", 200, maxTasks, "how many tasks to find the cost of one from")
	settle := flags.Duration("settle", 15*time.Second, "how long an agent rests before its memory is read")

	return func(t *trial, out io.Writer) {
		rows := table{{"FROM SUBMIT TO", "CLUSTER", "P50", "P90", "P99"}}
		add := func(what string, servers int, samples []time.Duration) {
			rows.add(append([]string{what, serversName(servers)}, percentiles(samples)...)...)
		}

		for _, servers := range []int{1, 3} {
			t.part(fmt.Sprintf("Timing %d jobs with %s.", *jobs, serversName(servers)), func(t *trial) {
				times := timeStarts(t, servers, *jobs)
				add("committed", servers, times.committed)
				add("process running", servers, times.process)
				add("running in the API", servers, times.announced)
			})
		}
		t.part("Timing jobs that each need a switch of profile.", func(t *trial) {
			add("process running, after a switch", 1, timeSwitches(t, min(*jobs, maxSwitches)))
		})

		t.Logf("Weighing an agent with no task and with %d.", *tasks)
		memory := weighAgent(t, *tasks, *settle)
		rows.add()
		rows.add("RESIDENT MEMORY", "AGENT", "SUPERVISOR", "SUM", "ANONYMOUS")
		rows.add(weightRow("idle", memory.idle, 1)...)
		rows.add(weightRow(fmt.Sprintf("with %d tasks", *tasks), memory.loaded, 1)...)
		rows.add(weightRow("one more task", memory.idle.growthTo(memory.loaded, *tasks), 3)...)
		rows.print(t, out, startMethod, *jobs, warmUpJobs, *settle, *tasks)
	}
}

func weightRow(title string, w weight, decimals int) []string {
	cells := []string{title}
	for _, bytes := range []float64{w.agent, w.supervisor, w.total(), w.anonymous} {
		cells = append(cells, fmt.Sprintf("%.*f MiB", decimals, bytes/mebibyte))
	}
	return cells
}
