package reconcile

import "time"

// Templated is how the templates of a watched run stand.
type Templated struct {
	Key Key
	// Stale says that one which rolls has changed since the run started, and Problem why one is out of date.
	Stale   bool
	Problem string
}

func (e Templated) apply(r *Reconciler, _ time.Time) {
	if p := r.placementOf(e.Key); p != nil && p.health != nil && p.health.key == e.Key {
		p.health.templates = e
	}
}
