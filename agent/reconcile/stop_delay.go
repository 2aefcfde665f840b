package reconcile

import "time"

// noticed reports whether clients have had time to notice that a placement which is to stop has left
// discovery. It left with the commit that asks for the stop, so counting from when this process heard
// of that needs no common clock, and errs only towards a longer wait.
func (r *Reconciler) noticed(p *placement, now time.Time) bool {
	if p.startedHere && !p.advertised {
		return true // No client has heard of this run.
	}
	if p.toldAt.IsZero() {
		p.toldAt = now
	}
	return r.due(p.toldAt.Add(p.assignment.StopDelay.Std()), now)
}
