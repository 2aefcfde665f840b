package pooltest

import (
	"time"

	"github.com/twine/twine/server/maintenance"
)

// advance takes a maintenance window to its next state, if that is due.
func (w *World) advance() bool {
	step, _ := maintenance.Next(w.Root.State(), w.Root.Now)
	if step != nil {
		commit(w, w.Root, step, nil)
	}
	return step != nil
}

// orNextWindow returns the earlier of a time, which may be zero, and that of any window's next state.
func (w *World) orNextWindow(wake time.Time) time.Time {
	if _, due := maintenance.Next(w.Root.State(), w.Root.Now); wake.IsZero() || (!due.IsZero() && due.Before(wake)) {
		return due
	}
	return wake
}
