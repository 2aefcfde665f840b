package scheduler_test

import (
	"testing"
	"time"

	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/taskcontrol"
	"github.com/twine/twine/structs"
)

// heldBySystemJob returns a pool whose one machine has a service, and a system job whose controller refuses everything.
func heldBySystemJob(t *testing.T) *pooltest.World {
	w := pool(t, "a")
	w.Controller = func(*taskcontrol.Call) *taskcontrol.Outcome { return &taskcontrol.Outcome{} }
	w.Run(pooltest.Service("web", 1, 1))

	job := pooltest.Service("sys", 1, 1)
	job.Type, job.Count, job.TaskControl = structs.JobSystem, nil, &structs.TaskControl{URL: "http://controller.invalid"}
	w.Run(job)
	return w
}

func TestARecallOverrulesTheControllerOfASystemJob(t *testing.T) {
	w, owner := heldBySystemJob(t), pooltest.Machines("own", 1)
	owner.RecallDeadline = new(structs.Duration(time.Minute))
	w.Apply(owner)
	w.Submit(pooltest.Service("own/x", 1, 1))

	w.Wait(50 * time.Second)
	w.Expect("a:default?>own[sys!]")
	w.Wait(20 * time.Second)
	w.Expect("a:own[x]")
}

func TestADrainOverrulesTheControllerOfASystemJob(t *testing.T) {
	w := heldBySystemJob(t)
	drain(w, 0, "a")
	w.Expect("a:")
}
