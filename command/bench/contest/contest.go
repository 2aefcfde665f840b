// Package contest is the work that Twine and its peers are compared on, and how each is timed and checked.
// It knows none of them, and has only the standard library, so the peers' module can share it.
package contest

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// What each machine offers, and each task asks for.
const (
	MachineCores   = 32
	MachineGiB     = 64
	TaskMillicores = 100
	TaskMiB        = 128
)

// The end of the work is looked for in pages of the list of jobs. A sample's placement is awaited with a blocking read or a watch.
const (
	ListPage  = 100
	ListPause = 5 * time.Millisecond
)

const (
	// Submitters is how many requests are under way at once.
	Submitters = 32
	// warmUpSamples open the connections, and are not counted.
	warmUpSamples = 10
	samplePause   = 15 * time.Millisecond
	patience      = 30 * time.Minute
)

// Work is jobs of like tasks, to be placed on an empty fleet.
type Work struct {
	Servers, Machines, Jobs, Tasks int
	// Samples is how many jobs of one task are then timed, one at a time.
	Samples int
}

// Result is what one run measured.
type Result struct {
	// Placed is from the first submission until the API shows the last placement. Running is zero for a system with no agents.
	Placed, Running time.Duration
	// PeakBytes is the most resident memory that one server has had, summed over its processes.
	PeakBytes uint64
	// Latency is the median of the samples, from submission to placement.
	Latency time.Duration
}

// JobName orders jobs as they are submitted.
func JobName(number int) string { return fmt.Sprintf("job-%06d", number) }

// Parallel calls work for each number below count, from so many goroutines. It stops at an error.
func Parallel(count, workers int, work func(number int) error) error {
	var next atomic.Int64
	var working sync.WaitGroup
	problems := make([]error, workers)

	for worker := range workers {
		working.Go(func() {
			for number := int(next.Add(1)) - 1; number < count; number = int(next.Add(1)) - 1 {
				if problems[worker] = work(number); problems[worker] != nil {
					next.Store(int64(count))
				}
			}
		})
	}
	working.Wait()
	return errors.Join(problems...)
}

// Until asks again after each pause, until the answer is yes or an error.
func Until(pause time.Duration, done func() (bool, error)) error {
	for began := time.Now(); time.Since(began) < patience; time.Sleep(pause) {
		if finished, err := done(); finished || err != nil {
			return err
		}
	}
	return fmt.Errorf("gave up after %v", patience)
}

// Sample times so many calls of place, which submits a job with the name and waits for its placement.
func Sample(count int, place func(name string) error) ([]time.Duration, error) {
	var samples []time.Duration
	for number := 0; count > 0 && number < warmUpSamples+count; number++ {
		time.Sleep(samplePause)

		began := time.Now()
		if err := place(fmt.Sprintf("probe-%06d", number)); err != nil {
			return nil, err
		}
		if number >= warmUpSamples {
			samples = append(samples, time.Since(began))
		}
	}
	return samples, nil
}

// Percentile returns the least sample that so many of the samples do not exceed, or zero if there is none.
func Percentile[V ~int64 | ~uint64](samples []V, percent int) V {
	if len(samples) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(samples))[(len(samples)*percent+99)/100-1]
}

// Check refuses placements that are not those of the work. They are the names of the tasks' machines, by job.
func (w Work) Check(placements map[string][]string, isMachine func(name string) bool) error {
	const most = min(MachineCores*1000/TaskMillicores, MachineGiB*1024/TaskMiB)
	load := map[string]int{}

	for number := range w.Jobs {
		job := JobName(number)
		if len(placements[job]) != w.Tasks {
			return fmt.Errorf("%s has %d placements, and %d tasks", job, len(placements[job]), w.Tasks)
		}

		for _, machine := range placements[job] {
			if !isMachine(machine) {
				return fmt.Errorf("a task of %s is on %q, which is no machine", job, machine)
			}
			if load[machine]++; load[machine] > most {
				return fmt.Errorf("machine %s has more than the %d tasks that fit", machine, most)
			}
		}
	}
	return nil
}
