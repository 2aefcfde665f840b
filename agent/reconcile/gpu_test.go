package reconcile

import (
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

func TestANewRunWaitsOnlyForTheShareOfAGPUThatALeavingRunHolds(t *testing.T) {
	onGPU := func(job string, placement uint64, number int, share structs.GPU) task {
		made := service(job, placement)
		made.GPUs, made.spec.Resources.GPU = []int{number}, share
		return made
	}
	old := onGPU("old", 1, 0, 500)

	w := newWorld(t)
	w.desire(old)
	w.skip()

	w.slow = true
	w.desire()
	w.slow = false
	w.restartAgent()
	w.set(onGPU("beside", 2, 0, 500), onGPU("instead", 3, 0, 500), onGPU("other", 4, 1, 1000))
	w.connect()
	w.pass(time.Minute)
	w.expect(
		"stop old/1-0: stopped",
		"start beside/2-0", "start other/4-0", "beside/2-0 is running, healthy", "other/4-0 is running, healthy",
		"instead/3-0 is starting: waits for default/old[0] to stop and free GPU 0",
	)

	w.finishStop(old.attempt(0))
	w.expect("start instead/3-0", "remove old/1", "instead/3-0 is running, healthy")
}
