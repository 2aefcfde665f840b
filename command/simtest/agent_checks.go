package simtest

import (
	"fmt"
	"time"

	"github.com/twine/twine/agent/reconcile"
)

// firstProbeDelay is the shortest wait between the probes of a young run.
const firstProbeDelay = 300 * time.Millisecond

// watch probes a run until it is unwatched. A pass that follows a pass is left out.
func (a *agent) watch(watch reconcile.Watch) {
	probing, target := a.life.child(), a.machine.supervisor.find(watch.Key)
	a.watches[watch.Key] = probing

	for i, check := range watch.Spec.Checks {
		passing, hasPassed := false, false

		var probe func()
		probe = func() {
			if !target.serves() {
				passing, target.failedProbe = false, true
				a.step(reconcile.Checked{Key: watch.Key, Check: i, Failure: "connection refused"})
			} else if !passing {
				passing, hasPassed, target.passedProbe = true, true, true
				a.step(reconcile.Checked{Key: watch.Key, Check: i})
			}

			wait := check.Interval.Std()
			if !hasPassed {
				wait = min(wait, max(firstProbeDelay, a.machine.clock().Sub(watch.StartedAt)/4))
			}
			probing.after(wait, probe)
		}
		probing.after(0, probe)
	}
}

func (a *agent) unwatch(key reconcile.Key) {
	probing := a.watches[key]
	if probing == nil {
		panic(fmt.Sprintf("%s is told to unwatch %v, which it does not watch", a.machine.name, key))
	}
	probing.end()
	delete(a.watches, key)
}
