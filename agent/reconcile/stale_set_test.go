package reconcile

import (
	"testing"
	"time"
)

func TestASetThatAFullDiskLeftBehindRevivesNothing(t *testing.T) {
	web := service("web", 1)
	endings := map[string]func(w *world){
		"it was stopped and left the set": func(w *world) {
			w.desire(web.stopped())
			w.desire()
		},
		"it was stopped while it backed off": func(w *world) {
			w.exit(web.attempt(0), 1)
			w.desire(web.stopped())
		},
	}

	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.desire(web)
			w.diskFull = true
			end(w)
			w.skip()

			w.diskFull = false
			w.restartAgent()
			w.pass(time.Minute)
			w.expect()
		})
	}
}
