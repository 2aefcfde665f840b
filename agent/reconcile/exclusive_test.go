package reconcile

import (
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

func TestANewRunWaitsForTheExclusiveCoresOfALeavingRun(t *testing.T) {
	pinned := func(job string, placement uint64) task {
		made := service(job, placement)
		made.spec.Resources.CPU, made.spec.Resources.Exclusive = structs.Core, true
		return made
	}
	old := pinned("old", 1)

	w := newWorld(t)
	w.desire(old)
	w.skip()

	w.slow = true
	w.desire()
	w.slow = false
	w.cores = structs.ExclusiveCores{Count: 2, Threads: 1}
	w.restartAgent()
	w.set(pinned("beside", 2), pinned("instead", 3))
	w.connect()
	w.pass(time.Minute)
	w.expect(
		"stop old/1-0: stopped", "start beside/2-0", "beside/2-0 is running, healthy",
		"instead/3-0 is starting: waits for other tasks to stop and free their exclusive cores",
	)

	w.finishStop(old.attempt(0))
	w.expect("start instead/3-0", "remove old/1", "instead/3-0 is running, healthy")
}
