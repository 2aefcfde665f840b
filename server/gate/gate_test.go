package gate_test

import (
	"testing"
	"time"

	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/server/gate"
	"github.com/twine/twine/structs"
)

func TestGate(t *testing.T) {
	w := shardtest.New(t, "a")
	spec := shardtest.Service("web", 10)
	spec.Disruption.MaxUnavailable.Percent = 35
	w.Submit(spec)
	for index := range 10 {
		w.Place("web", index, "a")
	}

	// Of a budget of 3, task 9 uses one by being down, and task 8 one by being new.
	w.Healthy("web", 0, 1, 2, 3, 4, 5, 6, 7)
	w.Pass(time.Minute)
	w.Healthy("web", 8)
	job := w.Job("web")

	halted := gate.New(w.Entitlement(), job, w.Now, true)
	if halted.Allows(job.Task(9), structs.CauseUpdate) || !halted.Allows(job.Task(9), structs.CauseFailure) {
		t.Error("a halt must hold updates, and only those")
	}

	open := gate.New(w.Entitlement(), job, w.Now, false)
	for _, step := range []struct {
		index int
		cause structs.Cause
		want  bool
	}{
		{0, structs.CauseUpdate, true},
		{1, structs.CauseRestart, false},
		{8, structs.CauseUpdate, true},
		{9, structs.CauseUpdate, true},
		{1, structs.CauseScaleDown, false},
		{1, structs.CauseStop, true},
	} {
		allowed := open.Allows(job.Task(step.index), step.cause)
		if allowed != step.want {
			t.Errorf("%s of task %d: got %v", step.cause, step.index, allowed)
		}
		if allowed {
			open.Spend(job.Task(step.index))
		}
	}
}
