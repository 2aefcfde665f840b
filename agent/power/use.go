package power

import (
	"time"

	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/structs"
)

// Run is a live run, with its counters.
type Run struct {
	supervisor.Sample

	Key       supervisor.Key
	Reserved  structs.Resources
	StartedAt time.Time
}

// use is what a run did between two observations.
type use struct {
	Run

	cpu structs.CPU
	// pressing says that its cap held it back for at least half of that time, and fresh that it is too new to tell.
	pressing, fresh bool
}

func usesOf(now time.Time, passed time.Duration, before []use, runs []Run) []use {
	earlier := make(map[supervisor.Key]*use, len(before))
	for i := range before {
		earlier[before[i].Key] = &before[i]
	}

	uses := make([]use, len(runs))
	for i, run := range runs {
		last := earlier[run.Key]
		if last == nil || run.At <= last.At {
			uses[i] = use{Run: run, cpu: cpuOf(run.CPUTime, max(passed, now.Sub(run.StartedAt))), fresh: true}
			continue
		}

		window := run.At - last.At
		uses[i] = use{Run: run, cpu: cpuOf(run.CPUTime-last.CPUTime, window)}
		uses[i].pressing = run.Cap > 0 && 2*(run.Throttled-last.Throttled) >= window
	}
	return uses
}

func cpuOf(used, window time.Duration) structs.CPU {
	if used <= 0 || window <= 0 {
		return 0
	}
	return structs.CPU(float64(used) * float64(structs.Core) / float64(window))
}

// totals returns the CPU that runs use, and the GPUs that they hold.
func totals(uses []use) (cpu structs.CPU, gpu structs.GPU) {
	for i := range uses {
		cpu, gpu = cpu+uses[i].cpu, gpu+uses[i].Reserved.GPU
	}
	return cpu, gpu
}

func loadOf(cpu, capacity structs.CPU) int {
	return int(min(int64(cpu)*structs.FullLoad/max(1, int64(capacity)), structs.FullLoad))
}
