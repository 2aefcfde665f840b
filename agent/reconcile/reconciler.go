// Package reconcile decides what an agent does: which runs to start, stop and
// forget, whether they are healthy, and what to tell the servers. It is a pure
// core. It must not know of clocks, files, processes or connections, and the
// same events at the same times always give the same effects.
package reconcile

import (
	"time"

	"github.com/twine/twine/structs"
)

// Config is what stays the same while an agent runs.
type Config struct {
	// Machine is the machine's id.
	Machine  string
	BootID   string
	Capacity structs.Resources
	// ExclusiveCores are those that tasks can have to themselves.
	ExclusiveCores structs.ExclusiveCores
	// Host is how the machine stood when the agent started.
	Host Host
}

// Reconciler is the state of one agent. It is not safe for concurrent use.
type Reconciler struct {
	config Config

	owned, fleet set
	placements   []*placement // of both sets, in order of key

	runs []*run // in order of key
	// listed says that the supervisor has told of its runs.
	listed bool

	streamOpen bool
	// leasesAskedAt is zero when there is a reason to ask again at once.
	leasesAskedAt time.Time

	// pressed are the runs that the guard wants frozen.
	pressed map[Key]bool

	profile profile
	// downloads counts those that have been asked for.
	downloads uint64

	disk disk
	// effects is what the step under way has decided so far.
	effects Effects
}

// New returns the reconciler of an agent that has just started. Stored is the
// newest Effects.Store that reached the disk, or nil.
func New(config Config, stored *Stored) *Reconciler {
	r := &Reconciler{config: config, profile: profile{host: config.Host}}
	if stored != nil {
		r.restore(stored)
	}
	return r
}

// Step takes in events and returns what to do. With no event it is the timer
// that Effects.Wake asked for. Events that arrive together share one store and one message.
func (r *Reconciler) Step(now time.Time, events ...Event) Effects {
	for _, event := range events {
		event.apply(r, now)
	}
	if r.owned.desired == nil && r.fleet.desired == nil || r.disk.storing {
		return Effects{}
	}

	r.effects.Wake = time.Time{}
	if r.listed {
		r.decide(now)
	}

	// Intent is saved before anything is done about it.
	if stored := r.toStore(now); stored != nil {
		return Effects{Store: stored}
	}

	if r.listed {
		r.act(now)
	}
	r.report(false, now)
	r.report(true, now)

	effects := r.effects
	r.effects = Effects{}
	return effects
}

// Over reports whether a placement has no process here and will have none.
func (r *Reconciler) Over(task structs.TaskID, placement uint64) bool {
	key := placementKey(task, placement)
	p := r.placementOf(key)
	return r.listed && (p == nil || p.over()) && !r.hasLiveRun(key)
}

// decide brings the placements' records up to date. It has no effect outside.
func (r *Reconciler) decide(now time.Time) {
	r.matchRuns()
	for _, p := range r.placements {
		r.observe(p, now)
		r.notePause(p, now)
	}

	room := r.room()
	for _, p := range r.placements {
		r.admit(p, room, now)
	}
}

// act tells the supervisor and the checks what the records call for.
func (r *Reconciler) act(now time.Time) {
	r.clearAway(now)
	for _, p := range r.placements {
		r.start(p, now)
		r.watch(p)
		r.stopIfDue(p, now)
		r.suspendIfDue(p, now)
	}
	r.keepLeases(now)
	r.switchIfDue()
}

// due reports whether a time has come, and otherwise asks to be woken for it.
func (r *Reconciler) due(at, now time.Time) bool {
	if !at.After(now) {
		return true
	}
	if r.effects.Wake.IsZero() || at.Before(r.effects.Wake) {
		r.effects.Wake = at
	}
	return false
}

// sendDue reports whether to send something that is repeated until it has an effect. If so, it
// notes that this is done now. Either way it asks to be woken for the next time.
func (r *Reconciler) sendDue(sentAt *time.Time, retry time.Duration, now time.Time) bool {
	if !r.due(sentAt.Add(retry), now) {
		return false
	}

	*sentAt = now
	r.due(now.Add(retry), now)
	return true
}
