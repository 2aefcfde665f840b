package maintenance_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

func TestATaskWithNoControllerMovesDuringTheLeadAndTheMachineReturns(t *testing.T) {
	s := tell(t, pooltest.Service("db", 1, 4), "")
	s.schedule(structs.LosesNetwork)
	s.Wait(untilLead - time.Minute)
	s.Expect("a:default?[db] b:")
	expect(t, "the action", s.status().Maintenance.Action, structs.ActionMove)

	s.Wait(2 * time.Minute)
	s.Expect("a: b:default?[db]")
	s.Run(pooltest.Service("late", 1, 4))
	s.ExpectPlaced("late", 0)

	s.Wait(lead + duration)
	s.Expect("a:default?[late] b:default?[db]")
	s.ExpectEvents("task.forced", 0)
}

func TestAnEntitlementAtItsQuotaMayTakeAMachineForTheTasksThatMove(t *testing.T) {
	s := tell(t, pooltest.Service("other", 0, 1), "")
	s.Apply(pooltest.Machines("team", 1))
	job := pooltest.Service("team/db", 1, 4)
	job.Prefer = map[string]int{"rack == 'r1'": 100}
	s.Run(job)
	s.Expect("a:team[db] b:")

	s.schedule(structs.LosesPower)
	s.Wait(untilLead + time.Minute)
	s.Expect("a: b:team[db]")
}

func TestTheStartOverridesTheControllerAndTheBudget(t *testing.T) {
	s := tell(t, controlled(4), "")
	s.refuses = true
	window := s.schedule(structs.LosesNetwork)

	want := []structs.ControlNotice{{ID: "mw-1", Tasks: []int{0, 1, 2, 3}, Start: window.Start, Duration: window.Duration, Loses: "network"}}
	if got := s.requests[len(s.requests)-1].AdvanceNotices; !reflect.DeepEqual(got, want) {
		t.Fatalf("the notices are %+v", got)
	}

	s.Wait(time.Hour - 2*time.Second)
	s.ExpectEvents("task.stopping", 0)
	asked := s.requests[len(s.requests)-1].Request[0]
	expect(t, "the cause", asked.Cause, structs.CauseMaintenance)
	expect(t, "the deadline", asked.Deadline.Equal(window.Start), true)

	s.Wait(2 * time.Second)
	s.Expect("a: b:default?[db db db db]")
	s.ExpectEvents("task.forced", 4)
}

func TestATaskThatStaysIsNeitherStoppedNorReplaced(t *testing.T) {
	s := tell(t, controlled(1), structs.ActionStay)
	before := s.placement()
	s.schedule(structs.LosesNetwork)

	s.Wait(time.Hour + time.Minute)
	s.Judge("a", true)
	s.Elect()
	s.Wait(duration)
	s.Expect("a:default?[db] b:")
	expect(t, "the tasks that count as used", s.Shard.State().Entitlement("default").Usage().Total.Tasks, 1)

	s.Judge("a", false)
	s.Wait(time.Hour)
	expect(t, "the placement", s.placement(), before)
	expect(t, "its health", s.task().Healthy(), true)
	s.ExpectEvents("task.stopping", 0)
}

func TestTasksAreReplacedWhenTheirMachineIsLostOutsideItsWindow(t *testing.T) {
	for _, action := range []structs.MaintenanceAction{structs.ActionStay, structs.ActionStop} {
		s := tell(t, controlled(1), action)
		s.schedule(structs.LosesNetwork)
		s.Wait(time.Hour + time.Minute)
		s.Judge("a", true)

		s.Wait(duration)
		expect(t, "the machine within the grace", s.task().Placement.Machine, "a")
		s.Wait(grace)
		expect(t, "the machine after it", s.task().Placement.Machine, "b")
	}

	s := tell(t, controlled(1), structs.ActionStay)
	s.schedule(structs.LosesNetwork)
	s.Wait(untilLead + time.Minute)
	s.Judge("a", true)
	s.Wait(time.Second)
	expect(t, "the machine after a loss before the start", s.task().Placement.Machine, "b")
}

func TestATaskThatStopsKeepsItsPlaceAndComesBack(t *testing.T) {
	job := controlled(1)
	job.Ports = []structs.Port{{Name: "sql"}}
	s := tell(t, job, structs.ActionStop)
	before := s.task().Placement
	s.schedule(structs.LosesPower)

	s.Wait(untilLead + time.Minute)
	if status := s.status(); status.State != structs.TaskPending || !strings.Contains(status.Reason, "starts again on a") {
		t.Fatalf("the status is %+v", status)
	}
	expect(t, "the stops that the controller is told of", len(s.requests[len(s.requests)-1].Completed), 1)

	s.Run(pooltest.Service("rival", 2, 4))
	s.Wait(lead)
	s.Judge("a", true)
	s.Wait(duration)
	expect(t, "whether it waits for its machine", s.task().Parked(), true)

	s.Elect()
	s.Judge("a", false)
	s.Expect("a:default?[db] b:default?[rival]")
	expect(t, "its health", s.task().Healthy(), true)
	expect(t, "its port", s.task().Placement.Ports[0], before.Ports[0])
	s.ExpectEvents("task.forced", 0)
}

func TestATaskThatStaysUntilALossOfPowerStopsAtTheStartAndComesBack(t *testing.T) {
	s := tell(t, controlled(1), structs.ActionStay)
	logs := pooltest.Service("logs", 0, 0)
	logs.Type, logs.Count = structs.JobSystem, nil
	s.Scale("db", 0)
	s.Run(logs)
	small := controlled(1)
	small.Resources.CPU = structs.Core
	s.Run(small)
	s.Scale("db", 1)
	s.schedule(structs.LosesPower)

	s.Wait(time.Hour - 2*time.Second)
	expect(t, "the healthy tasks before", s.Job("db").Tally.Healthy+s.Job("logs").Tally.Healthy, 2)
	s.Wait(2 * time.Second)
	expect(t, "whether both have stopped", s.task().Parked() && s.Job("logs").Task(0).Parked(), true)

	s.Wait(duration + time.Second)
	s.Expect("a:default?[db logs] b:")
	expect(t, "the healthy tasks after", s.Job("db").Tally.Healthy+s.Job("logs").Tally.Healthy, 2)
}

func TestAStoppedTaskFollowsWhatHappensToItsJobAndItsWindow(t *testing.T) {
	parked := func() *story {
		s := tell(t, controlled(1), structs.ActionStop)
		s.schedule(structs.LosesPower)
		s.Wait(untilLead + time.Minute)
		expect(t, "whether it has stopped", s.task().Parked(), true)
		return s
	}

	s := parked()
	s.Root.Do(&root.CancelWindow{Number: 1}, nil)
	s.Settle()
	s.Expect("a:default?[db] b:")

	s = parked()
	s.Shard.Do(&shard.StopJob{Job: pooltest.ID("db")}, nil)
	s.Settle()
	s.ExpectPlaced("db", 0)

	s = parked()
	drain := &root.DrainMachines{}
	drain.Request.Names = []string{"a"}
	s.Root.Do(drain, nil)
	s.Settle()
	s.Expect("a: b:default?[db]")

	// The window outlasts the deadline of a rollout.
	s = parked()
	update := controlled(1)
	update.Command = []string{"v2"}
	s.Run(update)
	s.Wait(lead + duration)
	s.Expect("a:default?[db] b:")
	expect(t, "the version", s.task().Version, 2)
	s.ExpectEvents("rollout.halted", 0)
}

func TestAnAnswerWithAnUnknownActionApprovesNothing(t *testing.T) {
	s := tell(t, controlled(1), "linger")
	s.schedule(structs.LosesNetwork)
	s.Wait(untilLead + time.Minute)

	s.Expect("a:default?[db!] b:")
	if blocker := s.status().Operation.BlockedBy; !strings.Contains(blocker, `"linger", and must be move, stop or stay`) {
		t.Fatal(blocker)
	}
}

func TestAControllerMayChangeItsMindUntilTheStopBegins(t *testing.T) {
	s := tell(t, controlled(1), structs.ActionMove)
	s.refuses = true
	s.schedule(structs.LosesNetwork)
	s.Wait(untilLead + time.Minute)
	s.Expect("a:default?[db!] b:")

	// The same answer approves the stop.
	s.action, s.refuses = structs.ActionStay, false
	s.Wait(lead + duration)
	s.Expect("a:default?[db] b:")
	s.ExpectEvents("task.stopping", 0)
}

func TestBatchWorkRunsUntilTheStart(t *testing.T) {
	s := tell(t, pooltest.Batch("db", 1, 4), "")
	s.schedule(structs.LosesPower)
	s.Wait(time.Hour - 2*time.Second)
	s.Expect("a:default?[db!] b:")

	s.Wait(2 * time.Second)
	s.Expect("a: b:default?[db]")
	expect(t, "the retries that it has used", s.task().Failures, 0)
}

func TestATaskThatStayedCanBePreemptedOnceItIsHeardOfAgain(t *testing.T) {
	s := tell(t, controlled(1), structs.ActionStay)
	s.schedule(structs.LosesNetwork)
	s.Wait(time.Hour + time.Minute)
	s.Judge("a", true)

	urgent := pooltest.Service("urgent", 2, 4)
	urgent.Priority = new(90)
	s.Run(urgent)
	s.Wait(duration)
	s.Judge("a", false)
	s.Wait(10 * time.Second)
	s.Expect("a:default?[urgent] b:default?[urgent]")
}

func TestNobodyWaitsForTheQuotaOfATaskThatHasStopped(t *testing.T) {
	s := tell(t, pooltest.Service("other", 0, 1), structs.ActionStop)
	s.Apply(pooltest.Cores("team", 4))
	db, web := controlled(1), pooltest.Service("team/web", 1, 2)
	db.Resources.CPU, web.Require = 2*structs.Core, []string{"rack == 'r2'"}
	db.Entitlement, db.Prefer = "team", map[string]int{"rack == 'r1'": 100}
	s.Run(db)
	s.Run(web)
	s.schedule(structs.LosesPower)
	s.Wait(untilLead + time.Minute)
	expect(t, "whether it has stopped", s.Job("team/db").Task(0).Parked(), true)

	urgent := pooltest.Service("team/urgent", 1, 2)
	urgent.Priority = new(90)
	s.Run(urgent)
	s.Wait(time.Minute)
	s.ExpectPlaced("team/urgent", 1)
}
