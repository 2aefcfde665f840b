package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/twine/twine/command/e2e/harness"
)

// benchmark is one command. Its define declares its flags, and returns the measurement that reads them.
type benchmark struct {
	name, about string
	define      func(flags *flag.FlagSet) measurement
}

type measurement = func(t *trial, out io.Writer)

var benchmarks = []benchmark{
	{"place", "placements a second, memory and latency, beside Nomad and Kubernetes", definePlace},
	{"scale", "a large fleet in many shards, and one of a tenth of the size", defineScale},
	{"streams", "many connections: their idle cost, a server's restart, and the loss of an MSB", defineStreams},
	{"failover", "the time without writes after a leader is killed", defineFailover},
	{"migrate", "a large entitlement that changes shard under writes", defineMigrate},
	{"schedulers", "eight application schedulers that place at once, against one", defineSchedulers},
	{"churn", "memory and disk while jobs come, change and go", defineChurn},
	{"dns", "the time until a change of a large job shows in an agent's DNS", defineDNS},
	{"start", "the time to start a process, and an agent's memory", defineStart},
	{"queue", "a work queue's time from submit to start, and its rate beside xargs", defineQueue},
	{"dispatch", "a work queue's response time on 1,000 simulated workers, beside an ideal scheduler", defineDispatch},
	{"containers", "the time to start a cached image, and the disk that many containers take", defineContainers},
	{"power", "more machines than a power limit allows at their peaks, in a replay of recorded load", definePower},
	{"reclaim", "the work that runs in what others reserve and do not use, in a replay of recorded use", defineReclaim},
	{"hog", "a service's latency alone, beside an opportunistic CPU hog, and beside an ordinary one", defineHog},
	{"autoscale", "task-hours and time under-provisioned beside Kubernetes's algorithm, in a replay of recorded load", defineAutoscale},
}

func main() {
	os.Exit(harness.Main(func() int { return run(os.Args[1:], os.Stdout, os.Stderr) }))
}

// run returns the exit code.
func run(arguments []string, out, progress io.Writer) int {
	at := slices.IndexFunc(benchmarks, func(b benchmark) bool { return len(arguments) > 0 && b.name == arguments[0] })
	if at < 0 {
		_, _ = fmt.Fprintln(progress, "Name a benchmark. With -help, it lists its flags.")
		for _, b := range benchmarks {
			_, _ = fmt.Fprintf(progress, "  %-12s%s\n", b.name, b.about)
		}
		return 2
	}

	flags := flag.NewFlagSet(arguments[0], flag.ContinueOnError)
	flags.SetOutput(progress)
	measure := benchmarks[at].define(flags)
	if err := flags.Parse(arguments[1:]); err != nil {
		return 2
	}
	if flags.NArg() > 0 {
		_, _ = fmt.Fprintf(progress, "%s takes no argument\n", arguments[0])
		return 2
	}

	if !attempt(progress, func(t *trial) { measure(t, out) }) {
		return 1
	}
	return 0
}

// count declares a flag for a number from 1 to most.
func count(flags *flag.FlagSet, name string, value, most int, usage string) *int {
	flags.Func(name, fmt.Sprintf("%s (default %d)", usage, value), func(text string) error {
		if _, err := fmt.Sscan(text, &value); err != nil || value < 1 || value > most {
			return fmt.Errorf("give a number from 1 to %d", most)
		}
		return nil
	})
	return &value
}
