package scheduler_test

import (
	"testing"
	"time"

	"github.com/twine/twine/server/pooltest"
)

// loseOneOfTwo takes a machine from a team that holds its whole quota, while a third is free. Root does not hear of it.
func loseOneOfTwo(t *testing.T) (w *pooltest.World, survivor string) {
	w = pool(t, "a", "b", "c")
	w.Apply(pooltest.Machines("team", 2))
	w.Run(pooltest.Service("team/web", 2, 1))

	w.StewardLags = true
	w.Judge(w.Job("team/web").Task(0).Placement.Machine, true)
	return w, w.Job("team/web").Task(1).Placement.Machine
}

func TestALostTaskGetsAFreeMachineThoughRootHearsOfTheLossLate(t *testing.T) {
	w, survivor := loseOneOfTwo(t)
	w.StewardLags = false
	w.Wait(100 * time.Millisecond)

	if placement := w.Job("team/web").Task(0).Placement; placement.Unconfirmed || placement.Machine == survivor {
		t.Fatalf("the task has no machine of its own: %s", w)
	}
}

func TestALostTaskWaitsOnlyBrieflyForRootToHear(t *testing.T) {
	w, survivor := loseOneOfTwo(t)
	w.Wait(3 * time.Second)

	if w.Job("team/web").Task(0).Placement.Machine != survivor {
		t.Fatalf("the task has not been replaced: %s", w)
	}
}
