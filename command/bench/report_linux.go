package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/moby/sys/mountinfo"
	"github.com/prometheus/procfs"

	"github.com/twine/twine/structs"
)

const mebibyte = 1 << 20

const method = `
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

Machine: %s
`

type report struct {
	settings

	starts   []startTimes
	switches []time.Duration
	memory   agentMemory
	machine  string
}

func (r report) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(cells ...string) { _, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) } // Flush has the error.

	row("FROM SUBMIT TO", "CLUSTER", "P50", "P90", "P99")
	for _, times := range r.starts {
		cluster := serversName(times.servers)
		row(append([]string{"committed", cluster}, percentiles(times.committed)...)...)
		row(append([]string{"process running", cluster}, percentiles(times.process)...)...)
		row(append([]string{"running in the API", cluster}, percentiles(times.announced)...)...)
	}
	row(append([]string{"process running, after a switch", serversName(1)}, percentiles(r.switches)...)...)

	row()
	row("RESIDENT MEMORY", "AGENT", "SUPERVISOR", "SUM", "ANONYMOUS")
	row(weightRow("idle", r.memory.idle, 1)...)
	row(weightRow(fmt.Sprintf("with %d tasks", r.tasks), r.memory.loaded, 1)...)
	row(weightRow("one more task", r.memory.idle.growthTo(r.memory.loaded, r.tasks), 3)...)
	if err := table.Flush(); err != nil {
		return err
	}

	_, err := fmt.Fprintf(out, method, r.jobs, warmUpJobs, r.settle, r.tasks, r.machine)
	return err
}

func serversName(count int) string {
	if count == 1 {
		return "1 server"
	}
	return fmt.Sprintf("%d servers", count)
}

// percentiles returns p50, p90 and p99, each the least sample that so many of the samples do not exceed.
func percentiles(samples []time.Duration) []string {
	sorted := slices.Sorted(slices.Values(samples))

	var cells []string
	for _, percent := range []int{50, 90, 99} {
		rank := (len(sorted)*percent + 99) / 100
		cells = append(cells, fmt.Sprintf("%.1f ms", sorted[rank-1].Seconds()*1000))
	}
	return cells
}

func weightRow(title string, w weight, decimals int) []string {
	cells := []string{title}
	for _, bytes := range []float64{w.agent, w.supervisor, w.total(), w.anonymous} {
		cells = append(cells, fmt.Sprintf("%.*f MiB", decimals, bytes/mebibyte))
	}
	return cells
}

// describeMachine says what the figures depend on. On a tmpfs, for one, fsync costs nothing.
func describeMachine(t *trial, facts structs.Facts) string {
	dir, err := filepath.EvalSymlinks(os.TempDir())
	t.check(err)
	dir, err = filepath.Abs(dir)
	t.check(err)
	mounts, err := mountinfo.GetMounts(mountinfo.ParentsFilter(dir))
	t.check(err)

	// Of those mounted at one place, the last is on top.
	slices.Reverse(mounts)
	disk := slices.MaxFunc(mounts, func(a, b *mountinfo.Info) int { return len(a.Mountpoint) - len(b.Mountpoint) })

	proc, err := procfs.NewDefaultFS()
	t.check(err)
	load, err := proc.LoadAvg()
	t.check(err)

	return fmt.Sprintf("%d cores (%s), Linux %s, cgroups %s, data on %s, load average %.1f",
		runtime.NumCPU(), cmp.Or(facts.CPUModel, facts.Arch), facts.Kernel, cmp.Or(facts.Cgroups, "not used"),
		disk.FSType, load.Load1)
}
