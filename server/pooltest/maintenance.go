package pooltest

import (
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
