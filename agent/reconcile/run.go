package reconcile

import (
	"cmp"
	"slices"
	"time"

	"github.com/twine/twine/structs"
)

// Key names one run of one task.
type Key struct {
	Task structs.TaskID `codec:"task"`
	Run  structs.RunID  `codec:"run"`
}

// placementKey names a placement, by its first attempt.
func placementKey(task structs.TaskID, placement uint64) Key {
	return Key{Task: task, Run: structs.RunID{Placement: placement}}
}

// Compare orders keys by task, and then by age.
func (k Key) Compare(other Key) int {
	return cmp.Or(k.comparePlacement(other), cmp.Compare(k.Run.Attempt, other.Run.Attempt))
}

func (k Key) comparePlacement(other Key) int {
	return cmp.Or(
		cmp.Compare(k.Task.Entitlement, other.Task.Entitlement),
		cmp.Compare(k.Task.Job, other.Task.Job),
		cmp.Compare(k.Task.Index, other.Task.Index),
		cmp.Compare(k.Run.Placement, other.Run.Placement),
	)
}

// Run is the supervisor's view of a run.
type Run struct {
	Key     Key
	Holding Holding
	// EarlierBoot says that the run dates from before the machine last booted.
	EarlierBoot bool

	// PID and StartedAt are zero until there is a process.
	PID       int
	StartedAt time.Time
	Stopping  bool
	// Step names the init step that runs, if one does.
	Step string
	// Unkillable says that a process has outlived SIGKILL.
	Unkillable bool
	Suspended  bool
	// Exit is set once no process is left.
	Exit *structs.Exit
}

// stage orders the states of a run, which only move forward.
type stage int

const (
	stageStarting stage = iota
	stageRunning
	stageStopping
	stageEnded
)

func (r Run) stage() stage {
	switch {
	case r.Exit != nil:
		return stageEnded
	case r.Stopping:
		return stageStopping
	case !r.StartedAt.IsZero():
		return stageRunning
	}
	return stageStarting
}

// run is a run that the supervisor has, or has been asked for.
type run struct {
	Run

	// seen is false while a start has had no answer, and askAgain says that none may come.
	seen       bool
	askAgain   bool
	stopSentAt time.Time
	// evictedAt and suspendSentAt are when those were last asked for.
	evictedAt, suspendSentAt time.Time
	// owner is the placement that the run belongs to, if that is in the set.
	owner *placement
	// unjudged says that the run's set has not arrived, so nobody knows whether it is wanted.
	unjudged bool
}

func (r *run) live() bool { return r.Exit == nil }

func (r *run) stopping() bool { return r.Stopping || !r.stopSentAt.IsZero() }

// stray reports whether the run goes on though no placement counts on it.
func (r *run) stray() bool {
	return r.live() && !r.unjudged && (r.owner == nil || r.owner.current != r || r.owner.Ended)
}

func (r *Reconciler) findRun(key Key) (int, bool) {
	return slices.BinarySearchFunc(r.runs, key, func(known *run, key Key) int { return known.Key.Compare(key) })
}

// runFor returns the run with the key, and adds it if need be.
func (r *Reconciler) runFor(key Key) *run {
	i, found := r.findRun(key)
	if !found {
		r.runs = slices.Insert(r.runs, i, &run{Run: Run{Key: key}})
	}
	return r.runs[i]
}

// hasRun reports whether the supervisor has any attempt of the key's placement.
func (r *Reconciler) hasRun(key Key) bool {
	key.Run.Attempt = 0
	i, _ := r.findRun(key)
	return i < len(r.runs) && r.runs[i].Key.comparePlacement(key) == 0
}

// hasLiveRun reports whether any attempt of the key's placement has not ended.
func (r *Reconciler) hasLiveRun(key Key) bool {
	key.Run.Attempt = 0
	for i, _ := r.findRun(key); i < len(r.runs) && r.runs[i].Key.comparePlacement(key) == 0; i++ {
		if r.runs[i].live() {
			return true
		}
	}
	return false
}

func (e RunChanged) apply(r *Reconciler, now time.Time) {
	known := r.runFor(e.Run.Key)
	if p := r.placementOf(e.Run.Key); p != nil && p.Key == e.Run.Key {
		p.starting = false
		if e.Run.Stopping && !known.stopping() {
			p.outbox.keepQuiet(now)
		}
	}

	if known.live() && e.Run.stage() >= known.stage() {
		known.Run = e.Run
	}
	known.seen, known.askAgain = true, false
}

func (e RunsListed) apply(r *Reconciler, now time.Time) {
	listed := make(map[Key]bool, len(e.Runs))
	for _, state := range e.Runs {
		RunChanged{Run: state}.apply(r, now)
		listed[state.Key] = true
	}

	r.runs = slices.DeleteFunc(r.runs, func(known *run) bool {
		p := r.placementOf(known.Key)
		known.askAgain = !known.seen && p != nil && p.Key == known.Key && p.starting
		return !listed[known.Key] && !known.askAgain
	})
	r.listed = true
}

func (e StartFailed) apply(r *Reconciler, now time.Time) {
	i, found := r.findRun(e.Key)
	if !found || r.runs[i].seen {
		return
	}
	r.runs = slices.Delete(r.runs, i, i+1)

	if p := r.placementOf(e.Key); p != nil && p.Key == e.Key && p.starting {
		r.end(p, &structs.Exit{Cause: structs.ExitStartFailed, Message: e.Message, Time: now}, now)
	}
}

// matchRuns links runs and placements. A placement adopts a run that is newer
// than its record, which is so when the record was lost or could not be stored.
func (r *Reconciler) matchRuns() {
	for _, p := range r.placements {
		p.current = nil
	}

	for _, known := range r.runs {
		p := r.placementOf(known.Key)
		known.unjudged = p == nil && r.set(known.Holding.Fleet).desired == nil
		if known.owner = p; p == nil {
			continue
		}

		if !p.Launched || known.Key.Run.Attempt > p.Key.Run.Attempt {
			r.beginAttempt(p, known.Key.Run.Attempt)
			p.starting, p.startedHere, p.durable = false, false, true
		}
		if known.Key == p.Key {
			p.current = known
		}
	}
}
