package simtest

import (
	"fmt"
	"io"
	"runtime/debug"
	"time"
)

// Result is what became of one seed.
type Result struct {
	// Violation is nil if every invariant held.
	Violation *Violation
	// Marks are the rare branches that the run reached.
	Marks map[Mark]bool

	// Events, Entries and Elapsed measure the run. Elapsed is virtual time.
	Events  int
	Entries int
	Elapsed time.Duration
}

// Violation is a broken invariant. It ends the run.
type Violation struct {
	Invariant string
	At        time.Duration
	Detail    string
}

func (v *Violation) Error() string {
	return fmt.Sprintf("invariant %q broken at %s: %s", v.Invariant, v.At, v.Detail)
}

// Run simulates one seed. If trace is not nil, it gets a line for all that happens.
func Run(seed uint64, trace io.Writer) (result Result) {
	w := newWorld(seed, trace, shardsOf(seed)...)

	defer func() {
		result = Result{Marks: w.marks, Events: w.fired, Elapsed: w.now}
		for _, g := range w.shards {
			result.Entries += len(g.entries)
		}

		switch cause := recover().(type) {
		case nil:
		case *Violation:
			result.Violation = cause
		default:
			detail := fmt.Sprintf("%v\n%s", cause, debug.Stack())
			result.Violation = &Violation{Invariant: "no-panic", At: w.now, Detail: detail}
		}
	}()

	w.chooseFeatures(seed)
	w.watchInvariants()
	w.found()

	storm := w.between(20*time.Second, 70*time.Second)
	w.planStorm(seed, storm)
	w.runFor(storm)

	w.heal()
	w.on.healed.fire(struct{}{})
	w.on.finished.fire(struct{}{})
	return result
}

// chooseFeatures goes by the seed and not by the dice, so that a new feature leaves the runs without it as they are.
func (w *world) chooseFeatures(seed uint64) {
	if seed%11 == 4 {
		w.useImages()
	}
	if seed%17 == 9 {
		w.useStack()
	}
	if seed%7 == 3 {
		w.usePower()
	}
	if seed%9 == 5 {
		w.useInterference()
	}
	w.delegating = seed%19 >= 16
	w.reclaim = seed%13 == 6
}

// planStorm schedules all that users, operators and faults do before the run heals.
func (w *world) planStorm(seed uint64, storm time.Duration) {
	w.users.plan(storm)
	if w.stack {
		w.users.planStack(storm)
	}
	if w.power {
		w.planPower(storm)
	}
	if w.delegating {
		w.planSchedulers()
	}
	if w.reclaim {
		w.planReclaim(storm)
	}
	if seed%3 == 0 {
		w.planOperator(storm)
	}
	if seed%4 == 1 {
		w.planWindows(storm)
	}
	if seed%5 == 2 {
		w.planProfiles(storm)
	}
	if len(w.shards) > 1 {
		w.planMigrations(storm)
	}
	w.planFaults(storm)
}
