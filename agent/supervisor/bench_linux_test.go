package supervisor

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkStart reports the time from Start to hearing that the process runs, and
// what each task that stays running adds to the supervisor. Try -benchtime 500x.
func BenchmarkStart(b *testing.B) {
	m := newMachine(b)
	m.output(program("warm", "true"))
	client, err := Connect(m.context(), m.config)
	must(b, err)
	m.Close()
	defer client.Close()

	status := func(name string) float64 {
		_, rest, _ := strings.Cut(readFile(b, fmt.Sprint("/proc/", m.Info().PID), "status"), name+":")
		return float64(atoi(strings.Fields(rest)[0]))
	}
	memory := status("VmRSS")

	var waits []time.Duration
	for b.Loop() {
		spec := shell("idle", "echo hello; exec sleep 600")
		spec.Task.Index = len(waits)
		began := time.Now()
		must(b, client.Start(b.Context(), spec))

		for running := false; !running; {
			for _, state := range (<-client.Updates()).Runs {
				if state.Key() == spec.Key() && state.Exit != nil {
					b.Fatal(state.Exit.Message)
				}
				running = running || state.Key() == spec.Key() && state.Phase == PhaseRunning
			}
		}
		waits = append(waits, time.Since(began))
	}

	slices.Sort(waits)
	b.ReportMetric(waits[len(waits)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(waits[len(waits)*99/100].Seconds()*1000, "p99-ms")
	b.ReportMetric((status("VmRSS")-memory)/float64(len(waits)), "KiB/task")
	b.ReportMetric(status("Threads"), "threads")
}
