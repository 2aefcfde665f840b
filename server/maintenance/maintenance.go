// Package maintenance takes maintenance windows through their states as time passes, on root's leader.
// It knows nothing of tasks: a window reaches their shard with each machine's grant, and the scheduler acts on it.
package maintenance

import (
	"time"

	"github.com/twine/twine/fsm/root"
)

// Next returns the step that has been due the longest. With none it returns when the next is, or the zero time.
func Next(state *root.State, now time.Time) (step *root.AdvanceWindow, wake time.Time) {
	for window := range state.Windows() {
		if window.Spec.State.Over() {
			continue
		}
		if next, due := window.Next(); step == nil || due.Before(wake) {
			step, wake = &root.AdvanceWindow{Number: window.Number, To: next}, due
		}
	}

	if wake.After(now) {
		return nil, wake
	}
	return step, time.Time{}
}
