package checkup

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/server/taskcontrol"
	"github.com/twine/twine/structs"
)

// world has machines of four cores.
type world struct{ *pooltest.World }

func newWorld(t *testing.T, machines ...string) world {
	w := world{pooltest.New(t)}
	w.Join("r/d/m/w/k", machines...)
	return w
}

func (w world) replicas() *replica.Set {
	return replica.Of(w.Root.Store, w.Shard.Store, shard.NewStore())
}

func (w world) found() findings { return newSurvey(w.replicas(), w.Shard.Now).found }

// report has the agent of a job's first task say something new of it.
func (w world) report(job string, run shard.Run) {
	task := w.Job(job).Task(0)
	run.Sequence = task.Placement.Run.Sequence + 1
	ref := structs.TaskID{Entitlement: structs.DefaultEntitlement, Job: job}
	report := shard.Report{Task: ref, Machine: task.Placement.Machine, Placement: task.Placement.ID, Run: run}
	w.Shard.Do(&shard.RecordReports{Reports: []shard.Report{report}}, nil)
}

func TestTasksWaitOnlyAfterAWhileAndBatchWorkForLonger(t *testing.T) {
	w := newWorld(t, "a")
	w.Run(pooltest.Service("web", 1, 1))
	w.Run(pooltest.Service("huge", 3, 5))
	w.Run(pooltest.Batch("work", 2, 5))
	expect(t, w.found(), "")

	w.Wait(2 * time.Minute)
	expect(t, w.found(), "tasks-waiting:default/huge")
	if detail := w.found()[tasksWaiting].Subjects[0].Detail; detail != "3 tasks" {
		t.Errorf("the detail is %q", detail)
	}

	w.Scale("huge", 0)
	w.Wait(time.Hour)
	expect(t, w.found(), "tasks-waiting:default/work")
}

func TestAServiceThatFails(t *testing.T) {
	w := newWorld(t, "a")
	w.Run(pooltest.Service("web", 1, 1))

	w.report("web", shard.Run{State: structs.TaskRunning, Attempt: 3, Failures: 3})
	expect(t, w.found(), "service-down:default/web tasks-failing:default/web")
	w.report("web", shard.Run{State: structs.TaskRunning, Attempt: 3, Failures: 3, Healthy: true})
	expect(t, w.found(), "")
	w.report("web", shard.Run{State: structs.TaskRunning, Attempt: 3, Healthy: true, Unkillable: true})
	expect(t, w.found(), "tasks-unkillable:default/web")
}

func TestAMachineThatIsDown(t *testing.T) {
	w := newWorld(t, "a")
	w.Run(pooltest.Service("db", 1, 1))

	w.Judge("a", true)
	if found := w.found(); !strings.Contains(fmt.Sprint(found.sorted()), ", in rack k") || found[machinesDown] == nil {
		t.Fatalf("found %v", found.sorted())
	}
	w.Judge("a", false)
	expect(t, w.found(), "")
}

func TestAMassLossPausesReplacements(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.Run(pooltest.Service("web", 2, 4))

	w.Shard.Do(&shard.JudgeMachines{Verdicts: []fsm.Verdict{{Machine: "a", Down: true, Held: true}}}, nil)
	expect(t, w.found(), "replacements-paused:a")
}

func TestADrainThatHasNowhereToGo(t *testing.T) {
	w := newWorld(t, "a")
	w.Run(pooltest.Service("web", 1, 1))

	w.Root.Do(&root.DrainMachines{Request: structs.DrainMachinesRequest{
		CordonMachinesRequest: structs.CordonMachinesRequest{MachineSelector: structs.MachineSelector{Names: []string{"a"}}}, NoDeadline: true,
	}}, nil)
	w.Wait(time.Minute)
	expect(t, w.found(), "")
	w.Wait(time.Hour)
	expect(t, w.found(), "drain-stuck:a stops-blocked:default/web")
}

func TestAHandOffThatWaitsForAProcess(t *testing.T) {
	w := newWorld(t, "a")
	w.Slow["guest"] = true
	w.Run(pooltest.Service("guest", 1, 4))
	w.Apply(pooltest.Machines("one", 1))
	w.Run(pooltest.Service("one/web", 1, 4))

	if w.Wait(time.Minute); w.found()[handoffStuck] != nil {
		t.Error("it is stuck within its grace")
	}
	if w.Wait(20 * time.Minute); w.found()[handoffStuck] == nil {
		t.Errorf("found %v", w.found().sorted())
	}
}

func TestARolloutThatAControllerHolds(t *testing.T) {
	w := newWorld(t, "a")
	w.Controller = func(*taskcontrol.Call) *taskcontrol.Outcome { return nil }
	job := pooltest.Service("db", 2, 1)
	job.TaskControl = &structs.TaskControl{Command: []string{"may"}, OnDeadline: structs.OnDeadlineAlert}
	w.Run(job)

	job.Command = []string{"v2"}
	w.Run(job)
	expect(t, w.found(), "")
	w.Wait(61 * time.Minute)
	expect(t, w.found(), "stops-blocked:default/db rollout-slow:default/db")
}

func TestMachinesOfTwoVersions(t *testing.T) {
	w := newWorld(t)
	w.JoinAs("r/d/m/w/k", func(facts *structs.Facts) { facts.Version = w.Root.State().Servers()[0].Version }, "a")
	expect(t, w.found(), "")
	w.JoinAs("r/d/m/w/k", func(facts *structs.Facts) { facts.Version = "1.1.0" }, "b")
	expect(t, w.found(), "mixed-versions:,1.1.0")
}
