// Package reclaim estimates what each machine's tasks reserve and will not use, and says when the stored
// offer is to change. Estimator is a pure core, and Loop feeds it. It must not know of opportunistic
// tasks: the allocator places those, and their agent sees to it that a wrong estimate costs only them.
package reclaim

import (
	"math"
	"time"

	"github.com/twine/twine/structs"
)

const (
	// A run's level follows its use up at once, and halves its distance from it on the way down in levelHalfLife.
	levelHalfLife = 2 * time.Minute
	// A jump above the level is held back again, and half of that is let go in jumpHalfLife.
	jumpHalfLife = 30 * time.Minute

	// An offer is a whole number of steps, of which a machine's reservations have so many.
	steps = 64
	// An offer follows its estimate down when that is lowerSteps away, and up at raiseSteps.
	lowerSteps = 2
	raiseSteps = 4
	// RaiseInterval is how long an offer stands before it may rise.
	RaiseInterval = 30 * time.Second
)

// Run is the newest sample of a run that has reserved something.
type Run struct {
	Task structs.TaskID
	ID   structs.RunID
	// Reserved is its request, and Used what it had of that At.
	Reserved, Used structs.Slack
	At             time.Time
}

type runKey struct {
	task structs.TaskID
	id   structs.RunID
}

// Estimator follows the runs of one machine. The zero value is ready, and offers nothing until it has watched them.
type Estimator struct{ runs map[runKey]*history }

type history struct {
	since, at   time.Time
	cpu, memory trend
}

// trend is what is remembered of one resource of one run.
type trend struct{ level, jump float64 }

// Estimate takes the runs that have a fresh sample, in a steady order, and returns what the machine can offer. Any other run is
// forgotten and offers nothing. The terms have their defaults.
func (e *Estimator) Estimate(terms *structs.Reclaim, runs []Run) structs.Slack {
	known := e.runs
	e.runs = make(map[runKey]*history, len(runs))

	var cpu, memory sum
	for _, run := range runs {
		key := runKey{run.Task, run.ID}
		h := known[key]
		if h == nil {
			h = &history{since: run.At, at: run.At, cpu: trend{level: float64(run.Used.CPU)}, memory: trend{level: float64(run.Used.Memory)}}
		}

		e.runs[key] = h
		if h.observe(run, terms.Observe.Std()); h.warm(terms.Observe.Std()) {
			cpu.add(h.cpu, float64(run.Reserved.CPU))
			memory.add(h.memory, float64(run.Reserved.Memory))
		}
	}
	return structs.Slack{CPU: structs.CPU(cpu.slack(*terms.Margin)), Memory: structs.Bytes(memory.slack(*terms.Margin))}
}

func (h *history) warm(warmUp time.Duration) bool { return h.at.Sub(h.since) >= warmUp }

func (h *history) observe(run Run, warmUp time.Duration) {
	passed := run.At.Sub(h.at)
	if passed <= 0 {
		return
	}

	h.cpu.follow(float64(run.Used.CPU), float64(run.Reserved.CPU), passed)
	h.memory.follow(float64(run.Used.Memory), float64(run.Reserved.Memory), passed)
	if !h.warm(warmUp) {
		h.cpu.jump, h.memory.jump = 0, 0 // Every run grows as it starts.
	}
	h.at = run.At
}

// follow counts only what is within the reservation: beyond it the run has what nobody was offered.
func (t *trend) follow(used, reserved float64, passed time.Duration) {
	used, t.level = min(used, reserved), min(t.level, reserved)
	t.jump = max(t.jump*decay(passed, jumpHalfLife), used-t.level)
	t.level = max(used, used+(t.level-used)*decay(passed, levelHalfLife))
}

func decay(passed, halfLife time.Duration) float64 {
	return math.Exp2(-float64(passed) / float64(halfLife))
}

// sum is one resource of a machine's runs.
type sum struct{ reserved, unused, jumpsSquared float64 }

func (s *sum) add(t trend, reserved float64) {
	unused := max(0, reserved-t.level)
	jump := min(t.jump, unused)
	s.reserved, s.unused, s.jumpsSquared = s.reserved+reserved, s.unused+unused, s.jumpsSquared+jump*jump
}

// slack holds back the root of the squared jumps, as for runs that jump independently. The least margin is for when they do not.
func (s *sum) slack(least float64) float64 {
	return max(0, s.unused-least*s.reserved-math.Sqrt(s.jumpsSquared))
}

// Revise returns the offer that is to replace one which has stood for so long, and whether that is worth an entry in the log.
// Reserved is that of all the machine's tasks.
func Revise(stored structs.Slack, age time.Duration, estimate, reserved structs.Slack) (structs.Slack, bool) {
	cpu, cpuFell, cpuRose := compare(stored.CPU, estimate.CPU, reserved.CPU)
	memory, memoryFell, memoryRose := compare(stored.Memory, estimate.Memory, reserved.Memory)
	revised := structs.Slack{CPU: cpu, Memory: memory}

	if age < RaiseInterval {
		return revised.Within(stored), cpuFell || memoryFell
	}
	return revised, cpuFell || memoryFell || cpuRose || memoryRose
}

func compare[T ~int64](stored, estimate, reserved T) (rounded T, fell, rose bool) {
	step := max(1, reserved/steps)
	rounded = estimate / step * step
	return rounded, stored-rounded >= lowerSteps*step || (rounded == 0 && stored > 0), rounded-stored >= raiseSteps*step
}
