package reconcile

import (
	"time"

	"github.com/twine/twine/structs"
)

// suspendRetry is the wait before a suspension or resumption that has had no effect is repeated.
const suspendRetry = 500 * time.Millisecond

// Pressed lists all the runs that the guard wants frozen. It replaces the last list.
type Pressed struct{ Runs []Key }

// Suspension freezes a run, or thaws it.
type Suspension struct {
	Key       Key
	Suspended bool
}

// Pause is the time that a run has been frozen, which counts against neither its time limit nor its checks.
type Pause struct {
	// Since is set while it is frozen. Total is that of the times which have ended, the last of them at Until.
	Since time.Time     `codec:"since,omitempty"`
	Until time.Time     `codec:"until,omitempty"`
	Total time.Duration `codec:"total,omitempty"`
}

func (e Pressed) apply(r *Reconciler, _ time.Time) {
	r.pressed = make(map[Key]bool, len(e.Runs))
	for _, key := range e.Runs {
		r.pressed[key] = true
	}
}

func (p *placement) suspended() bool { return p.running() && p.current.Suspended }

// notePause keeps the record in step with whether the run is frozen.
func (r *Reconciler) notePause(p *placement, now time.Time) {
	if p.suspended() != p.Pause.Since.IsZero() {
		return
	}

	if r.disk.dirty = true; p.suspended() {
		p.Pause.Since = now
		return
	}

	lasted := max(0, now.Sub(p.Pause.Since))
	p.Pause = Pause{Until: now, Total: p.Pause.Total + lasted}
	if p.health != nil {
		for i := range p.health.checks {
			p.health.checks[i].since = p.health.checks[i].since.Add(lasted)
		}
	}
}

// excuses reports whether a probe that has just failed may have found the run frozen.
func (p *placement) excuses(check structs.Check, now time.Time) bool {
	return p.suspended() || now.Before(p.Pause.Until.Add(check.Timeout.Std()))
}

// suspendIfDue freezes the current run when the servers or the guard call for that, and thaws it when neither does.
func (r *Reconciler) suspendIfDue(p *placement, now time.Time) {
	if !p.running() {
		return
	}

	wanted := r.freezes(p)
	if wanted == p.current.Suspended {
		p.current.suspendSentAt = time.Time{}
	} else if r.sendDue(&p.current.suspendSentAt, suspendRetry, now) {
		r.effects.Suspend = append(r.effects.Suspend, Suspension{Key: p.Key, Suspended: wanted})
	}
}

func (r *Reconciler) freezes(p *placement) bool { return p.assignment.Suspend || r.pressed[p.Key] }

func (r *Reconciler) suspensionNote(p *placement) string {
	if r.pressed[p.Key] && !p.assignment.Suspend {
		return "is suspended, since the machine's other tasks need its CPU"
	}
	return "is suspended"
}
