package scheduler_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// startingFirst returns a service of whose tasks each fills a machine.
func startingFirst(count int) structs.Job {
	job := shardtest.Service("web", count)
	job.Update.StartFirst, job.Resources.CPU = true, 4*structs.Core
	return job
}

func (s *story) proves(indexes ...int) {
	s.T.Helper()
	s.settle()
	s.Healthy("web", indexes...)
	s.wait(2 * time.Second)
}

func (s *story) status() structs.JobStatus {
	status, _, _ := view.JobStatus(nil, s.Entitlement(), s.Job("web"), paging.Page{Limit: 100})
	return status
}

func (s *story) expectStopsFirst(want string) {
	s.T.Helper()
	if got := s.status().StopsFirst; !strings.Contains(got, want) || (want == "") != (got == "") {
		s.T.Fatalf("it stops first since %q, want %q", got, want)
	}
}

func TestOneStandInServesThroughAWholeUpdate(t *testing.T) {
	s := serving(t, startingFirst(2), "a", "b", "c")
	s.update("v2")
	s.expect("running", "v1@a:running v1@b:running v2@c:starting")
	if status := s.status(); !status.Tasks[2].StandIn || status.Tasks[1].StandIn || !strings.Contains(status.BlockedBy, "stand-in") {
		t.Errorf("got %+v", status)
	}

	s.Healthy("web", 2)
	s.wait(time.Second)
	s.expect("running", "v1@a:running v1@b:running v2@c:running")
	s.wait(time.Second)
	s.expect("running", "v1@a:stopping v1@b:running v2@c:running")

	s.Stopped("web", 0)
	s.proves(0)
	s.Stopped("web", 1)
	s.expect("running", "v2@a:running v2@b:starting v2@c:running")
	s.proves(1)
	s.expect("running", "v2@a:running v2@b:running v2@c:stopping")
	s.Stopped("web", 2)
	s.expect("complete", "v2@a:running v2@b:running")
}

func TestTheBudgetBoundsTheStandIns(t *testing.T) {
	job := startingFirst(3)
	job.Disruption.MaxUnavailable.Number = 2
	s := serving(t, job, "a", "b", "c", "d", "e", "f")
	s.Do(&shard.RestartJob{Job: shardtest.ID("web")}, nil)
	s.proves(3)
	s.expect("running", "v1@a:stopping v1@b:running v1@c:running v1@d:running v1@e:starting")
}

func TestAStandInThatFailsRevertsItsVersionBeforeAnyTaskStops(t *testing.T) {
	s := serving(t, startingFirst(1), "a", "b")
	s.update("broken")
	s.settle()
	s.crashLoop(1)
	s.expect("running", "v1@a:running broken@b:stopping")

	s.Stopped("web", 1)
	s.expect("complete", "v1@a:running")
	if s.expectStopsFirst(""); s.Job("web").Reverted == nil {
		t.Error("the job has not reverted")
	}
}

func TestWithNoRoomForAStandInAJobStopsFirstUntilThereIsSome(t *testing.T) {
	s := serving(t, startingFirst(2), "a", "b")
	s.update("v2")
	s.expect("running", "v1@a:stopping v1@b:running")
	s.expectStopsFirst("no room for a stand-in")

	s.Stopped("web", 0)
	s.settle()
	s.AddMachines("c")
	s.proves(0)
	s.expect("running", "v2@a:running v1@b:running v2@c:starting")
	s.expectStopsFirst("")
}

func TestAStandInGivesItsRoomToATaskThatFindsNone(t *testing.T) {
	s := serving(t, startingFirst(1), "a", "b")
	s.update("v2")
	s.proves(1)

	rival := startingFirst(1)
	rival.Name, rival.Priority = "rival", new(90)
	s.Submit(rival)
	s.Stopped("web", 0)
	s.expect("running", "- v2@b:running")

	s.wait(10 * time.Second)
	s.Stopped("web", 1)
	s.expect("running", "v2@b:starting")
}

func TestAStandInForACanaryRunsTheProvenVersion(t *testing.T) {
	s := serving(t, startingFirst(2), "a", "b", "c")
	s.job.Update.Canary = 1
	s.update("v2")
	s.proves(2)
	s.Stopped("web", 0)
	s.proves(0)
	s.expect("running", "v2@a:running v1@b:running v1@c:stopping")
}

func TestADrainHasAStandInOnlyIfTheReplacementFitsToo(t *testing.T) {
	web := pooltest.Service("web", 1, 4)
	web.Update.StartFirst = true

	for spare, want := range map[int]int{1: 1, 2: 0} {
		w := pool(t, []string{"a", "b", "c"}[:1+spare]...)
		w.Run(web)
		drain(w, -1, "a")
		w.Wait(time.Minute)
		w.Wait(time.Minute)

		job := w.Job("web")
		if job.Tally.Placed != 1 || job.Task(0).Placement.Machine == "a" || w.CountEvents("default", "job.stops_first") != want {
			t.Errorf("with %d spare machines: %s, %+v", spare, w, job.StopFirst)
		}
	}
}

func TestADrainGoesOnWithoutAStandInThatNeverBecomesHealthy(t *testing.T) {
	web := pooltest.Service("web", 1, 4)
	web.Update.StartFirst = true
	w := pool(t, "a", "b", "c")
	w.Run(web)

	w.Root.Do(draining(-1, "a"), nil)
	for !w.Job("web").Has(1) && w.Step() {
		continue
	}
	w.Sicken("web", 1, true)
	w.Wait(9 * time.Minute)
	w.Expect("a:default?[web!] b:default?[web] c:")

	w.Wait(time.Minute)
	if job := w.Job("web"); job.Task(0).Placement.Machine == "a" || job.Has(1) || w.CountEvents("default", "job.stops_first") != 1 {
		t.Errorf("got %s", w)
	}
}
