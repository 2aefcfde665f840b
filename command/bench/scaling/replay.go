// Package scaling replays a trace of load against an autoscaler, with simulated tasks that take time to start.
// It owns the tasks and the score. It must not know how either autoscaler decides.
package scaling

import (
	"math"
	"slices"
	"time"

	"github.com/twine/twine/structs"
)

const (
	// Step is the time between two values of a trace.
	Step = 5 * time.Minute
	// StartUp is what a task takes to become ready.
	StartUp = 5 * time.Minute
	// Target is the share of its request of one core that a task should use.
	Target = 0.6
	// TasksPerMachine turns tasks into machines.
	TasksPerMachine = 8

	tick = 5 * time.Second
)

// epoch is a Monday at midnight.
var epoch = time.Date(2030, time.January, 7, 0, 0, 0, 0, time.UTC)

// Sight is what an autoscaler can see.
type Sight struct {
	Now time.Time
	// Load is in cores, and is shared by the tasks that are Ready.
	Load         float64
	Ready, Count int
}

// Autoscaler is asked every five seconds, and returns the count.
type Autoscaler func(Sight) int

// Scenario is one replay.
type Scenario struct {
	// Trace has a load for each Step, in any unit. It is scaled so that the peak of its first half needs PeakTasks.
	Trace     []float64
	PeakTasks int
	// Ramps has the load move evenly from each value to the next. Without, it jumps.
	Ramps bool
	// Tuning scores the first half, without its first day, and runs no further. Without, only the second half is scored.
	Tuning bool
}

// Score is how an autoscaler did in the time that is scored.
type Score struct {
	// TaskHours counts tasks from when they are asked for, and NeededHours is what the load needed at the Target.
	TaskHours, NeededHours float64
	// Short, FarShort and Overloaded are the time in which the ready tasks ran above the Target, over 10% above it, and above their requests.
	Time, Short, FarShort, Overloaded time.Duration
	// Started counts tasks.
	Started int
	// PeakMachines is what the highest load needs, and OffPeakMachines the mean held in the quarter of the time with the least load.
	PeakMachines, OffPeakMachines float64
}

// Run replays the scenario from its start, so that an autoscaler can learn from the first half.
func (s Scenario) Run(autoscaler Autoscaler) (score Score) {
	half := len(s.Trace) / 2
	scale := float64(s.PeakTasks) * Target / slices.Max(s.Trace[:half])
	from, until := time.Duration(half)*Step, time.Duration(len(s.Trace)-1)*Step
	if s.Tuning {
		from, until = 24*time.Hour, from-Step
	}
	offPeak := scale * quartile(s.Trace[from/Step:until/Step])

	// readyAt has an entry for each task. Those that were asked for last go first.
	readyAt := make([]time.Duration, int(math.Ceil(s.Trace[0]*scale/Target)))
	var offPeakTicks float64
	for at := time.Duration(0); at < until; at += tick {
		load := scale * s.loadAt(at)
		ready, _ := slices.BinarySearch(readyAt, at+1)

		before := len(readyAt)
		count := min(max(autoscaler(Sight{Now: epoch.Add(at), Load: load, Ready: ready, Count: before}), 1), structs.MaxCount)
		readyAt = append(readyAt[:min(count, before)], slices.Repeat([]time.Duration{at + StartUp}, max(0, count-before))...)

		if at >= from {
			score.add(load, min(ready, count), before, count)
			if load <= offPeak {
				score.OffPeakMachines, offPeakTicks = score.OffPeakMachines+machinesFor(count), offPeakTicks+1
			}
		}
	}
	score.OffPeakMachines /= offPeakTicks
	return score
}

func (s Scenario) loadAt(at time.Duration) float64 {
	load := s.Trace[at/Step]
	if s.Ramps {
		load += (s.Trace[at/Step+1] - load) * float64(at%Step) / float64(Step)
	}
	return load
}

func (s *Score) add(load float64, ready, before, count int) {
	s.Time += tick
	s.TaskHours += float64(count) * tick.Hours()
	s.NeededHours += load / Target * tick.Hours()
	s.PeakMachines = max(s.PeakMachines, machinesFor(int(math.Ceil(load/Target))))

	above := func(share float64) time.Duration {
		if load > share*float64(ready) {
			return tick
		}
		return 0
	}
	s.Short, s.FarShort, s.Overloaded = s.Short+above(Target), s.FarShort+above(1.1*Target), s.Overloaded+above(1)
	s.Started += max(0, count-before)
}

func machinesFor(tasks int) float64 { return math.Ceil(float64(tasks) / TasksPerMachine) }

func quartile(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/4] }
