package simtest

import (
	"flag"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	allSeeds   = 1000
	shortSeeds = 100
	// maxFailures is how many broken seeds are listed before the rest are left out.
	maxFailures = 10
)

var (
	seedCount = flag.Int("seeds", 0, "how many seeds to run (default 1000, or 100 with -short)")
	onlySeed  = flag.Uint64("seed", 0, "run this one seed or, with -seeds, start from it")
	story     = flag.Bool("story", false, "print the trace of each seed")
	until     = flag.String("until", "", "stop at the first seed that breaks this invariant, and at no other")
)

func chosenSeeds() (first uint64, count int) {
	switch {
	case *seedCount > 0:
		return max(1, *onlySeed), *seedCount
	case *onlySeed > 0:
		return *onlySeed, 1
	case testing.Short():
		return 1, shortSeeds
	}
	return 1, allSeeds
}

// runSeeds runs seeds side by side, until all have run or enough have failed. The results are in order.
func runSeeds(first uint64, count int) []Result {
	workers, trace := runtime.GOMAXPROCS(0), io.Writer(nil)
	if *story {
		workers, trace = 1, os.Stdout
	}

	results := make([]Result, count)
	var taken, failed atomic.Int64
	var running sync.WaitGroup

	for range workers {
		running.Go(func() {
			for failed.Load() < maxFailures {
				i := taken.Add(1) - 1
				if i >= int64(count) {
					return
				}

				results[i] = Run(first+uint64(i), trace)
				switch violation := results[i].Violation; {
				case violation == nil:
				case *until == "":
					failed.Add(1)
				case *until == violation.Invariant:
					failed.Add(maxFailures)
				}
			}
		})
	}

	running.Wait()
	return results[:min(int(taken.Load()), count)]
}

func TestSeeds(t *testing.T) {
	// A run's memory is small and short-lived, so the usual pace of collection only costs time.
	defer debug.SetGCPercent(debug.SetGCPercent(800))

	first, count := chosenSeeds()
	began := time.Now()
	results := runSeeds(first, count)

	var total Result
	reached := map[Mark]int{}
	for i, result := range results {
		if seed := first + uint64(i); result.Violation != nil {
			t.Errorf("seed %d: %v\nreplay it: go test ./command/simtest -run Seeds -seed %d -story",
				seed, result.Violation, seed)
		}

		total.Events += result.Events
		total.Entries += result.Entries
		total.Elapsed += result.Elapsed
		for mark := range result.Marks {
			reached[mark]++
		}
	}
	t.Logf("%d seeds in %s: %d events, %d shard entries, %s of virtual time",
		len(results), time.Since(began).Round(time.Millisecond),
		total.Events, total.Entries, total.Elapsed.Round(time.Minute))

	if len(results) < allSeeds {
		return
	}
	for _, mark := range Marks() {
		t.Logf("%5d seeds: %s", reached[mark], mark)
		if reached[mark] == 0 {
			t.Errorf("no seed reached the mark %q", mark)
		}
	}
}
