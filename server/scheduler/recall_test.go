package scheduler_test

import (
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

func system(name string, cores int) structs.Job {
	job := pooltest.Service(name, 0, cores)
	job.Type, job.Count = structs.JobSystem, nil
	return job
}

func TestAnIdleMachineGoesBackInTimeOrAtOnceForAnother(t *testing.T) {
	w := pool(t, "a", "b")
	w.Apply(pooltest.Machines("one", 2))
	w.Run(pooltest.Service("one/web", 2, 4))

	w.Scale("one/web", 0)
	w.Submit(pooltest.Service("other", 1, 4))
	w.Settle()
	w.Expect("a:default?[other] b:")

	w.Scale("other", 0)
	w.Wait(24 * time.Second)
	w.Expect("a:default?[] b:")
	w.Wait(time.Second)
	w.Expect("a: b:")
}

func TestAWaiterThatCouldNotUseAnIdleMachineDoesNotGetItReturned(t *testing.T) {
	w := pool(t, "a")
	w.Apply(pooltest.Machines("one", 1))
	w.Run(pooltest.Service("one/web", 1, 4))
	w.Run(pooltest.Service("huge", 1, 5))
	w.Scale("one/web", 0)
	w.Expect("a:one[]")
}

func TestASystemJobFollowsMachinesAndHoldsNone(t *testing.T) {
	w := pool(t, "a", "b")
	w.Run(system("logs", 1))
	w.Expect("a: b:")
	expectWaiting(w, "logs", "holds no machine")

	w.Run(pooltest.Service("web", 7, 1))
	w.Expect("a:default?[logs web web web] b:default?[logs web web web]")

	w.Scale("web", 0)
	w.Wait(time.Minute)
	if w.Expect("a: b:"); w.Job("logs").Tally != (shard.Tally{}) {
		t.Errorf("records are left: %+v", w.Job("logs").Tally)
	}
}

func TestARecallHonoursTheBudgetUntilItsDeadline(t *testing.T) {
	w := pool(t, "a", "b", "c")
	owner := pooltest.Machines("owner", 2)
	owner.RecallDeadline = new(structs.Duration(time.Minute))
	w.Apply(pooltest.Machines("guest", 1), owner)
	w.Run(borrowing(pooltest.Service("guest/web", 3, 4)))
	w.Expect("a:guest[web] b:guest?[web?] c:guest?[web?]")

	w.Run(pooltest.Service("owner/db", 3, 4))
	w.Wait(50 * time.Second)
	w.Expect("a:guest[web] b:owner[db] c:guest?>owner[web?!]")
	expectWaiting(w, "owner/db", "1 machine is being recalled for it")

	w.Wait(10 * time.Second)
	w.Expect("a:guest[web] b:owner[db] c:owner[db]")
	if forced := w.CountEvents("guest", "task.forced"); forced != 1 {
		t.Errorf("%d stops were announced as forced", forced)
	}
}

func TestARecallTakesTheLightestMachineAndItsSystemTaskGoesLast(t *testing.T) {
	w := pool(t, "a")
	w.Run(system("logs", 0))
	w.Run(pooltest.Service("many", 3, 1))
	w.Join("east/dc1", "b")
	w.Run(pooltest.Service("one", 1, 2))

	w.Slow["one"] = true
	w.Apply(pooltest.Machines("owner", 2))
	w.Run(pooltest.Service("owner/db", 2, 1))
	w.Expect("a:default?[logs many many many] b:default?>owner[logs one!]")

	w.Slow["one"] = false
	w.Settle()
	w.Expect("a:default?[logs many many many] b:owner[db db]")
}

func TestARecallThatIsNoLongerNeededIsWithdrawn(t *testing.T) {
	w := pool(t, "a", "b")
	w.Run(pooltest.Service("web", 3, 4))
	w.Apply(pooltest.Machines("owner", 1))
	w.Run(pooltest.Service("owner/db", 1, 4))
	w.Expect("a:default?>owner[web!] b:default?[web]")

	w.Scale("owner/db", 0)
	w.Expect("a:default?[web] b:default?[web]")
}

func TestNoMachineIsRecalledThatTheJobsRulesWouldNotUse(t *testing.T) {
	w := pool(t, "a", "b")
	w.Run(pooltest.Service("web", 2, 4))
	w.Apply(pooltest.Machines("owner", 2))

	job := pooltest.Service("owner/db", 2, 4)
	job.Spread = []structs.Spread{{By: "rack", MaxPer: 1}}
	w.Run(job)
	w.Wait(time.Hour)
	w.Expect("a:owner[db] b:default?[web]")
}

func TestOwnersSwapSoThatEveryPromiseIsKept(t *testing.T) {
	w := pooltest.New(t)
	w.JoinAs("east", func(facts *structs.Facts) { facts.Type = "fast" }, "a")
	eastern := structs.Entitlement{Name: "eastern", Quotas: []structs.Quota{{Region: "east", Machines: new(1)}}}
	w.Apply(eastern, pooltest.Machines("anywhere", 1))
	w.Run(pooltest.Service("eastern/e", 1, 4))
	w.Join("east", "b")
	w.Run(pooltest.Service("anywhere/n", 1, 4))

	w.Apply(structs.Entitlement{Name: "typed", Quotas: []structs.Quota{{Type: "fast", Machines: new(1)}}})
	w.Run(pooltest.Service("typed/t", 1, 4))
	w.Expect("a:eastern[e] b:anywhere[n]")

	w.Join("west", "c")
	w.Wait(10 * time.Second)
	w.Expect("a:typed[t] b:eastern[e] c:anywhere[n]")
}

func TestAParticularJobUnseatsNoOwner(t *testing.T) {
	w := pool(t, "a")
	w.Apply(pooltest.Machines("one", 1), pooltest.Machines("two", 1))
	w.Run(pooltest.Service("one/x", 1, 4))
	w.Join("east/dc1", "b")

	job := pooltest.Service("two/y", 1, 4)
	job.Require = []string{"name == 'a'"}
	w.Run(job)
	w.Expect("a:one[x] b:")
}

func TestAHandOffEndsWithANewLeaderAtAnyStepAndEveryCommandRepeated(t *testing.T) {
	for crashAt, crashed := 0, true; crashed; crashAt++ {
		w := pool(t, "a", "b")
		w.Run(system("logs", 0))
		w.Run(pooltest.Service("web", 1, 3))
		w.Apply(pooltest.Machines("owner", 2))
		w.Twice = true
		w.Submit(pooltest.Service("owner/db", 2, 4))

		steps := 0
		for range 8 {
			for w.Step() {
				if steps++; steps == crashAt {
					w.Elect()
				}
			}
			w.Shard.Pass(time.Second)
		}
		crashed = steps >= crashAt

		w.Expect("a:owner[db] b:owner[db]")
		for owner := range w.Shard.State().Owners() {
			for released := range owner.Releases() {
				t.Errorf("after a crash at step %d, %s still remembers %+v", crashAt, owner.Name, released)
			}
		}
	}
}

func TestWithRootAwayAShardGoesOnWithTheMachinesThatItHas(t *testing.T) {
	w := pool(t, "a", "b")
	w.Run(pooltest.Service("web", 1, 1))
	w.Scale("web", 0)

	w.RootAway = true
	w.Wait(time.Minute)
	w.Scale("web", 5)
	w.Expect("a:default?[web web web web] b:")

	w.RootAway = false
	w.Wait(time.Second)
	w.Expect("a:default?[web web web web] b:default?[web]")
}

func TestAnUpdateThatGrowsRecallsAMachineBeforeItStopsAnything(t *testing.T) {
	w := pool(t, "a")
	w.Apply(pooltest.Machines("owner", 2))
	w.Run(pooltest.Service("owner/db", 2, 2))
	w.Join("east/dc1", "b")
	w.Run(pooltest.Batch("guest", 9, 4))

	w.Slow["guest"], w.Slow["db"] = true, true
	w.Run(pooltest.Service("owner/db", 2, 3))
	if w.Expect("a:owner[db! db!] b:default?>owner[guest!]"); w.Job("owner/db").Tally.Healthy != 2 {
		t.Fatal("a task was stopped before there was room for its replacement")
	}

	w.Slow["guest"] = false
	w.Wait(time.Minute)
	w.Expect("a:owner[db! db!] b:owner[]")

	w.Slow["db"] = false
	w.Wait(5 * time.Second)
	if w.Expect("a:owner[db] b:owner[db]"); w.Job("owner/db").Rollout.State != structs.RolloutComplete {
		t.Errorf("got %+v", w.Job("owner/db").Rollout)
	}
}

func TestALoanIsRecalledOnceItsAgentIsBack(t *testing.T) {
	w := pool(t, "a")
	w.Run(pooltest.Service("web", 1, 4))
	leaving := func(is bool) {
		w.Shard.Do(&shard.JudgeMachines{Verdicts: []fsm.Verdict{{Machine: "a", Restarting: is}}}, nil)
	}

	leaving(true)
	w.Apply(pooltest.Machines("owner", 1))
	w.Run(pooltest.Service("owner/db", 1, 4))
	w.Expect("a:default?[web]")

	leaving(false)
	w.Wait(5 * time.Second)
	w.Expect("a:owner[db]")
}
