package scheduler_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/view/viewtest"
	"github.com/twine/twine/structs"
)

func pool(t *testing.T, machines ...string) *pooltest.World {
	w := pooltest.New(t)
	w.Join("east/dc1", machines...)
	return w
}

func borrowing(job structs.Job) structs.Job {
	job.Borrow = true
	return job
}

func childOf(parent string, spec structs.Entitlement) structs.Entitlement {
	spec.Parent = parent
	return spec
}

func expectWaiting(w *pooltest.World, name, want string) {
	w.T.Helper()
	if status := viewtest.Status(w, name); !strings.Contains(status.Waiting, want) {
		w.T.Errorf("%s waits because %q, want %q", name, status.Waiting, want)
	}
}

func TestMachinesAreTakenForSpreadAndHeldOnesComeFirst(t *testing.T) {
	w := pool(t, "a", "b", "c")
	w.Run(pooltest.Service("one", 1, 1))
	w.Run(pooltest.Service("two", 1, 1))
	w.Expect("a:default?[one two] b: c:")

	w.Run(pooltest.Service("pair", 2, 1))
	w.Expect("a:default?[one pair two] b:default?[pair] c:")
}

func TestThePackPolicyTakesNoMachineForSpread(t *testing.T) {
	w := pool(t, "a", "b", "c")
	w.Apply(structs.Entitlement{Name: "tight", Policy: "pack"}, structs.Entitlement{Name: "kid", Parent: "tight"})
	w.Run(pooltest.Service("tight/web", 3, 1))
	w.Run(pooltest.Service("kid/api", 3, 1))
	w.Expect("a:tight?[api web web web] b:tight?[api api] c:")
}

func TestAFreeMachineIsTakenForAPreference(t *testing.T) {
	w := pool(t, "a")
	w.Run(pooltest.Service("old", 1, 1))
	w.JoinAs("east/dc1", func(facts *structs.Facts) { facts.Type = "fast" }, "b")

	job := pooltest.Service("new", 1, 1)
	job.Prefer = map[string]int{"type == 'fast'": 10}
	w.Run(job)
	w.Expect("a:default?[old] b:default?[new]")
}

func TestAnEntitlementsMachinesSpreadThoughEachJobHasOneTask(t *testing.T) {
	w := pooltest.New(t)
	for i := range 40 {
		w.Join(fmt.Sprintf("east/dc%d/msb%d", i%2, i%4), fmt.Sprint("m", i))
	}
	for i := range 8 {
		w.Run(pooltest.Service(fmt.Sprint("job", i), 1, 4))
	}

	perMSB := map[string]int{}
	for machine := range w.Shard.State().Entitlement("default").Machines() {
		perMSB[machine.Facts.Topology.MSB]++
	}
	if got := fmt.Sprint(perMSB); got != "map[msb0:2 msb1:2 msb2:2 msb3:2]" {
		t.Error(got)
	}
}

func TestSixtyMSBsGetTenTasksEachFromThePool(t *testing.T) {
	for _, quota := range []int{60, 200, 1200} {
		w := pooltest.New(t)
		for i := range 1200 {
			w.Join(fmt.Sprintf("east/dc%d/msb%d/row/rack%d", i%60%7, i%60, i/60%3), fmt.Sprint("m", i))
		}
		w.Apply(pooltest.Machines("search", quota))
		w.Run(pooltest.Service("search/early", 17, 1))

		job := pooltest.Service("search/web", 600, 0)
		w.Run(job)
		w.ExpectPlaced("search/web", 600)

		search, perMSB := w.Shard.State().Entitlement("search"), map[string]int{}
		for _, task := range w.Job("search/web").Tasks() {
			perMSB[search.Machine(task.Placement.Machine).Facts.Topology.MSB]++
		}
		for msb, tasks := range perMSB {
			if tasks > 10 {
				t.Errorf("with a quota of %d, %s has %d tasks", quota, msb, tasks)
			}
		}
		if held := search.MachineCount(); held > quota {
			t.Errorf("%d machines are held under a quota of %d", held, quota)
		}
	}
}

func TestAJobSpansRegionsWithinEachQuota(t *testing.T) {
	w := pool(t, "a", "b", "c")
	w.Join("west/dc1", "x", "y")
	w.Join("north/dc1", "z")
	w.Apply(structs.Entitlement{Name: "search", Quotas: []structs.Quota{
		{Region: "east", Machines: new(2)}, {Region: "west", CPU: new(3 * structs.Core)},
	}})

	w.Run(pooltest.Service("search/web", 4, 3))
	w.Expect("a:search[web] b:search[web] c: x:search[web] y: z:")
	expectWaiting(w, "search/web", "1 machine is beyond the quota of search in east (machines 2)")
	expectWaiting(w, "search/web", "2 machines are beyond the quota of search in west (cpu 3), of which 3 cpu is used")
	expectWaiting(w, "search/web", "1 machine is of a region or type that search has no quota for")
}

func TestQuotasOfTypesAndRRU(t *testing.T) {
	w := pooltest.New(t)
	w.JoinAs("east", func(facts *structs.Facts) { facts.Type = "fast" }, "a", "b", "c")
	w.JoinAs("east", func(facts *structs.Facts) { facts.Type = "slow" }, "x", "y", "z")

	quotas := []structs.Quota{{Type: "fast", RRU: new(5 * structs.WholeRRU)}, {Type: "slow", Machines: new(1)}}
	command := w.Applying(structs.Entitlement{Name: "search", Quotas: quotas})
	command.MachineTypes = []structs.MachineType{{Name: "fast", RRU: 2 * structs.WholeRRU}}
	w.Root.Do(command, nil)
	w.Run(pooltest.Service("search/web", 6, 4))
	w.Expect("a:search[web] b:search[web] c: x:search[web] y: z:")

	w.Root.Do(&root.ApplyEntitlements{Basis: w.Root.State().Promises, MachineTypes: []structs.MachineType{{Name: "fast", RRU: 1500}}}, nil)
	w.Settle()
	w.ExpectPlaced("search/web", 4)
}

func TestAQuotaOfGPUsHoldsNoMachineThatHasNone(t *testing.T) {
	w := pool(t, "a")
	w.JoinAs("east", func(facts *structs.Facts) {
		facts.GPUs, facts.Capacity.GPU = []structs.GPUDevice{{Number: 0}, {Number: 1}}, 2*structs.WholeGPU
	}, "g", "h")
	w.Apply(structs.Entitlement{Name: "ml", Quotas: []structs.Quota{{GPU: new(structs.WholeGPU)}}})

	train := pooltest.Service("ml/train", 3, 1)
	train.Resources.GPU = structs.WholeGPU / 2
	w.Run(train)
	w.Run(pooltest.Service("ml/feed", 3, 1))
	w.Expect("a: g:ml[feed feed train train] h:")
}

func TestPinsKeepTasksInTheirDatacentersAndMoveThemWhenTheyChange(t *testing.T) {
	w := pool(t, "a")
	w.Join("east/dc2", "b")
	spec := pooltest.Machines("db", 2)
	spec.Datacenters = []string{"east/dc2"}
	w.Apply(spec)
	w.Run(borrowing(pooltest.Service("db/pg", 2, 1)))
	w.Expect("a: b:db[pg pg]")

	spec.Datacenters = []string{"dc1"}
	w.Apply(spec)
	w.Wait(time.Minute)
	w.Expect("a:db[pg pg] b:")
}

func TestShrinkingStopsTheLeastImportantTasksWithinTheirBudgets(t *testing.T) {
	w := pool(t, "a")
	w.Apply(pooltest.Cores("team", 4))
	w.Run(pooltest.Service("team/web", 1, 1))
	w.Run(ranked(pooltest.Service("team/logs", 3, 1), 10))

	w.Apply(pooltest.Cores("team", 2))
	w.Wait(9 * time.Minute)
	w.Expect("a:team[logs logs! web]")
	w.Wait(time.Minute)
	w.Expect("a:team[logs web]")
}

func TestShrinkingTurnsABorrowersSurplusIntoLoansAndBack(t *testing.T) {
	w := pool(t, "a", "b")
	w.Apply(pooltest.Cores("team", 8))
	w.Run(borrowing(pooltest.Service("team/web", 4, 2)))
	placed := w.Shard.State().Entitlement("team").LastID

	w.Apply(pooltest.Cores("team", 2))
	w.Expect("a:team[web web?] b:team?[web? web?]")
	w.Apply(pooltest.Cores("team", 8))
	w.Expect("a:team[web web] b:team[web web]")
	if w.Shard.State().Entitlement("team").LastID != placed {
		t.Error("a task was given an operation or a new placement")
	}
}

func TestDefaultGainsAndLosesAQuotaWithNoTaskStopped(t *testing.T) {
	w := pool(t, "a", "b")
	w.Run(pooltest.Service("web", 2, 1))
	placed := w.Shard.State().Entitlement("default").LastID

	w.Apply(pooltest.Machines("default", 2))
	w.Expect("a:default[web] b:default[web]")
	w.Apply(structs.Entitlement{Name: "default"})
	w.Expect("a:default?[web] b:default?[web]")
	if w.Shard.State().Entitlement("default").LastID != placed {
		t.Error("a task was given an operation or a new placement")
	}
}

func TestAnUpdateThatWouldPassTheQuotaHaltsAndStopsNothing(t *testing.T) {
	w := pool(t, "a")
	w.Apply(pooltest.Cores("team", 2))
	w.Run(pooltest.Service("team/web", 2, 1))

	w.Run(pooltest.Service("team/web", 2, 2))
	w.Expect("a:team[web! web!]")
	if rollout := w.Job("team/web").Rollout; !strings.Contains(rollout.Reason, "beyond the quota of team") {
		t.Errorf("got %+v", rollout)
	}
}

func TestAnUpdateTakesAFreeMachineWhenItOutgrowsItsOwn(t *testing.T) {
	w := pool(t, "a")
	w.Run(pooltest.Service("web", 2, 2))
	w.Join("east/dc1", "b")

	w.Run(pooltest.Service("web", 2, 3))
	w.Wait(time.Minute)
	w.Expect("a:default?[web] b:default?[web]")
}

func TestALostMachineCountsForNothingAndItsSurvivorsAreKept(t *testing.T) {
	w := pool(t, "a")
	w.Apply(pooltest.Cores("db", 4))
	w.Run(pooltest.Service("db/pg", 1, 4))
	placement := w.Job("db/pg").Task(0).Placement.ID

	w.Judge("a", true)
	w.Wait(time.Hour)
	w.Judge("a", false)
	if w.Expect("a:db[pg]"); w.Job("db/pg").Task(0).Placement.ID != placement {
		t.Error("a task that nothing had replaced was started anew")
	}

	w.Join("east/dc1", "b")
	w.Judge("a", true)
	w.Expect("a:db[] b:db[pg]")
	w.Judge("a", false)
	w.Expect("a:db?[] b:db[pg]")
}

func TestChildrenShareTheirParentsMachinesWithinTheirOwnQuotas(t *testing.T) {
	w := pool(t, "a")
	w.Apply(childOf("default", pooltest.Cores("ads", 1)), childOf("default", pooltest.Cores("search", 2)))
	w.Run(pooltest.Service("ads/bid", 2, 1))
	expectWaiting(w, "ads/bid", "beyond the quota of ads anywhere (cpu 1)")

	w.Run(pooltest.Service("filler", 3, 1))
	w.Expect("a:default[bid filler filler filler]")

	w.Run(pooltest.Service("search/web", 1, 1))
	w.Expect("a:default[bid filler filler web]")
}

func TestAParentsQuotaBoundsItsChildrenTogether(t *testing.T) {
	w := pool(t, "a")
	w.Apply(pooltest.Cores("org", 3), structs.Entitlement{Name: "one", Parent: "org"}, structs.Entitlement{Name: "two", Parent: "org"})
	w.Run(pooltest.Service("one/x", 2, 1))
	w.Run(pooltest.Service("two/y", 2, 1))
	w.Expect("a:org[x x y]")
	expectWaiting(w, "two/y", "beyond the quota of org")
}

func TestAnEntitlementsPolicyMayBeACostExpression(t *testing.T) {
	for policy, want := range map[string]string{"cpu": "a:team?[web] b:", "-cpu": "a: b:team?[web]"} {
		w := pool(t, "a")
		w.JoinAs("east/dc1", func(facts *structs.Facts) { facts.Capacity.CPU = 64 * structs.Core }, "b")
		w.Apply(structs.Entitlement{Name: "team", Policy: policy})
		w.Run(pooltest.Service("team/web", 1, 1))
		w.Expect(want)
	}
}
