package scheduler_test

import (
	"testing"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

func ranked(job structs.Job, priority int) structs.Job {
	job.Priority = &priority
	return job
}

func gang(job structs.Job) structs.Job {
	job.Gang = true
	return job
}

func TestTheFewestAndLeastImportantTasksArePreempted(t *testing.T) {
	w := pooltest.New(t)
	for machine, jobs := range [][]structs.Job{
		{ranked(pooltest.Batch("mid", 1, 4), 40)},
		{ranked(pooltest.Batch("small", 4, 1), 10)},
		{ranked(pooltest.Batch("big", 1, 2), 10), ranked(pooltest.Batch("bit", 2, 1), 10)},
	} {
		w.Join("east", string(rune('a'+machine)))
		for _, job := range jobs {
			w.Run(job)
		}
	}

	w.Run(pooltest.Service("web", 1, 2))
	w.Expect("a:default?[mid] b:default?[small small small small] c:default?[bit bit web]")

	w.Scale("web", 0)
	if w.ExpectPlaced("big", 1); w.Job("big").Task(0).Failures != 0 {
		t.Error("being preempted used up a retry")
	}
}

func TestNothingIsPreemptedInVainOrAtEqualPriorityOrInAnotherEntitlement(t *testing.T) {
	w := pool(t, "a", "b")
	w.Apply(pooltest.Machines("other", 1))
	w.Run(ranked(pooltest.Batch("other/low", 1, 4), 0))
	w.Run(ranked(pooltest.Batch("low", 1, 1), 10))
	w.Run(ranked(pooltest.Batch("peer", 1, 3), 90))

	w.Run(ranked(pooltest.Service("web", 1, 2), 90))
	w.Expect("a:other[low] b:default?[low peer]")
}

func TestRoomThatVictimsFreeOneByOneIsKeptForThePreemptor(t *testing.T) {
	w := pool(t, "a")
	w.Run(ranked(pooltest.Batch("quick", 2, 1), 10))
	w.Run(ranked(pooltest.Batch("slow", 1, 2), 10))

	w.Slow["slow"] = true
	w.Run(pooltest.Service("web", 1, 4))
	w.Run(pooltest.Service("peer", 1, 1))
	w.Expect("a:default?[slow!]")
	expectWaiting(w, "web", "1 task is being preempted for it")

	w.Elect()
	w.Wait(time.Second)
	w.Slow["slow"] = false
	w.Settle()
	w.Expect("a:default?[web]")
}

func TestPreemptionPassesTheGateAndIsCalledOffWhenNoLongerNeeded(t *testing.T) {
	w := pool(t, "a")
	w.Run(ranked(pooltest.Service("low", 4, 1), 10))
	w.Run(pooltest.Service("web", 1, 3))
	w.Expect("a:default?[low low! low!]")

	w.Scale("web", 0)
	w.Wait(3 * time.Second)
	w.Expect("a:default?[low low low low]")

	w.Scale("web", 1)
	w.Wait(5 * time.Minute)
	w.Elect()
	w.Wait(5 * time.Minute)
	if w.Expect("a:default?[low web]"); w.CountEvents("default", "task.forced") != 2 {
		t.Error("the stops beyond the budget were not announced")
	}
}

func TestPreemptionFreesQuotaAndHonoursACeiling(t *testing.T) {
	w := pool(t, "a")
	lab := structs.Entitlement{Name: "lab", Parent: "org"}
	w.Apply(pooltest.Cores("org", 2), lab)
	w.Run(ranked(pooltest.Batch("lab/test", 2, 1), 90))
	w.Run(ranked(pooltest.Service("org/web", 1, 1), 60))
	w.Expect("a:org[test test]")

	lab.MaxPriority = new(20)
	w.Apply(lab)
	w.Wait(2 * time.Second)
	w.Expect("a:org[test web]")
}

func TestABorrowedTaskGivesWayWhateverItsPriority(t *testing.T) {
	w := pool(t, "a")
	w.Apply(childOf("default", pooltest.Cores("ads", 2)), childOf("default", pooltest.Cores("search", 2)))
	w.Run(ranked(borrowing(pooltest.Batch("ads/bid", 4, 1)), 100))
	w.Expect("a:default[bid bid bid? bid?]")

	w.Run(ranked(pooltest.Service("search/web", 1, 2), 0))
	w.Expect("a:default[bid bid web]")
}

func TestASystemJobPreemptsOnEachMachine(t *testing.T) {
	w := pool(t, "a", "b")
	w.Run(pooltest.Batch("work", 4, 2))
	w.Run(ranked(system("logs", 1), 90))
	w.Expect("a:default?[logs work] b:default?[logs work]")
}

func TestAGangIsPlacedWholeAndHoardsNothing(t *testing.T) {
	w := pool(t, "a", "b")
	w.Run(gang(pooltest.Batch("train", 3, 4)))
	w.Expect("a: b:")
	expectWaiting(w, "train", "room and quota for only 2 of its 3 tasks")

	w.Join("east", "c")
	w.Settle()
	w.Expect("a:default?[train] b:default?[train] c:default?[train]")
}

func TestSmallJobsFillAGangsRoomAndDoNotStarveIt(t *testing.T) {
	w := pool(t, "a", "b")
	w.Run(pooltest.Batch("stream", 100, 2))
	w.Run(gang(pooltest.Batch("train", 2, 4)))

	w.Finish("stream", 0, 0, 1, 2)
	w.Expect("a:default?[stream stream] b:default?[stream stream]")
	w.Finish("stream", 0, 3)
	w.Expect("a:default?[train] b:default?[train]")

	w.Finish("train", 0, 0, 1)
	w.ExpectPlaced("stream", 4)
}

func TestGangsOfEqualPriorityDoNotTakeTurns(t *testing.T) {
	w := pool(t, "a", "b")
	w.Run(pooltest.Batch("old", 1, 4))
	w.Run(gang(pooltest.Batch("first", 2, 4)))
	w.Run(gang(pooltest.Batch("second", 2, 2)))
	w.ExpectPlaced("second", 2)

	w.Finish("old", 0, 0)
	w.Wait(time.Hour)
	w.Expect("a:default?[first] b:default?[first]")
}

func TestABatchGangThatLosesItsRoomGivesUpTheRest(t *testing.T) {
	w := pool(t, "a", "b")
	w.Run(gang(pooltest.Batch("train", 2, 4)))
	w.Run(ranked(pooltest.Service("web", 1, 1), 90))
	w.ExpectPlaced("train", 0)

	w.Scale("web", 0)
	w.Wait(time.Second)
	w.ExpectPlaced("train", 2)
}

func TestAGangRecallsMachinesOnlyIfThatMakesItWhole(t *testing.T) {
	w := pool(t, "a", "b", "c")
	w.Run(pooltest.Batch("filler", 3, 4))
	w.Apply(pooltest.Machines("ml", 2))
	w.Run(gang(pooltest.Batch("ml/train", 3, 4)))
	w.ExpectPlaced("filler", 3)

	w.Scale("ml/train", 2)
	w.Wait(2 * time.Second)
	w.Expect("a:ml[train] b:ml[train] c:default?[filler]")
}

func TestAnUpdateThatGrowsPreemptsBeforeItStopsAnything(t *testing.T) {
	w := pool(t, "a")
	db := ranked(pooltest.Service("db", 1, 2), 90)
	db.Spread = []structs.Spread{{By: "machine", MaxPer: 1}}
	w.Run(db)
	w.Run(pooltest.Batch("work", 9, 1))

	db.Resources.CPU, w.Slow["work"], w.Slow["db"] = 3*structs.Core, true, true
	w.Run(db)
	if w.Expect("a:default?[db! work work!]"); w.Job("db").Task(0).Stopping() {
		t.Fatal("the task was stopped before there was room for its replacement")
	}

	w.Slow["work"] = false
	w.Wait(time.Second)
	w.Expect("a:default?[db! work]")

	w.Slow["db"] = false
	w.Wait(3 * time.Second)
	if w.Expect("a:default?[db work]"); w.Job("db").Rollout.State != structs.RolloutComplete {
		t.Errorf("got %+v", w.Job("db").Rollout)
	}
}

func TestAnUpdateThatGrowsPreemptsForQuota(t *testing.T) {
	w := pool(t, "a")
	w.Apply(pooltest.Cores("team", 3))
	w.Run(ranked(pooltest.Service("team/db", 1, 1), 90))
	w.Run(pooltest.Batch("team/work", 9, 1))

	w.Run(ranked(pooltest.Service("team/db", 1, 2), 90))
	if w.Expect("a:team[db work]"); w.Job("team/db").Task(0).Version != 2 {
		t.Errorf("got %+v", w.Job("team/db").Rollout)
	}
}

func TestLoweringAPriorityLetsAWaitingJobPreempt(t *testing.T) {
	w := pool(t, "a")
	w.Run(ranked(pooltest.Batch("old", 1, 4), 90))
	w.Run(pooltest.Service("web", 1, 4))
	w.Run(ranked(pooltest.Batch("old", 1, 4), 10))
	w.Expect("a:default?[web]")
}

func TestRoomThatIsOnlyKeptIsNothingToBeNear(t *testing.T) {
	w := pool(t, "a")
	w.Run(ranked(pooltest.Batch("slow", 1, 2), 10))
	w.Slow["slow"] = true

	cache := pooltest.Service("cache", 1, 1)
	cache.Resources.Memory = 16*structs.GiB - 200*structs.MiB
	w.Run(cache)

	web := ranked(pooltest.Service("web", 1, 1), 0)
	web.Resources.Memory, web.Near = 4*structs.MiB, []structs.Affinity{{Job: "cache", By: "rack", Required: true}}
	w.JoinAs("east/dc1", func(facts *structs.Facts) { facts.Capacity.Memory = structs.GiB }, "b")
	w.Run(web)
	w.Expect("a:default?[slow!] b:")
}

// A gang that is scaled asks anew, and so falls behind an older one that waits. No room changes hands to announce that.
func TestAWaitingGangLooksAgainWhenAYoungerOneAsksAnew(t *testing.T) {
	w := pool(t, "a")
	w.Run(gang(pooltest.Batch("old", 0, 2)))
	w.Run(gang(pooltest.Service("young", 1, 1)))
	w.Run(gang(pooltest.Batch("old", 2, 2)))
	w.Join("east/dc1", "b")
	w.Judge("a", true)
	w.Wait(time.Minute)
	w.Expect("a: b:default?[young]")

	w.Scale("young", 2)
	w.Wait(time.Hour)
	w.Expect("a: b:default?[old old]")
}

// The tasks that a plan places are nobody's victims until it is committed.
func TestAWaitingGangLooksAgainAtTasksThatItsOwnPassPlaced(t *testing.T) {
	w := pool(t, "a")
	w.Run(pooltest.Batch("brief", 1, 3))
	w.Run(gang(pooltest.Batch("train", 2, 2)))
	w.Run(pooltest.Service("late", 1, 1))
	w.Slow["late"] = true
	w.Shard.Do(&shard.RestartJob{Job: pooltest.ID("late")}, nil)
	w.Wait(time.Minute)
	w.Expect("a:default?[brief late!]")

	// Both exit at once. The service comes first, and takes a part of what is freed.
	w.ExitStopping("late")
	w.Slow["late"] = false
	w.Finish("brief", 0, 0)
	w.Wait(time.Hour)
	w.Expect("a:default?[train train]")
}
