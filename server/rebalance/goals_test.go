package rebalance_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/rebalance"
	"github.com/twine/twine/structs"
)

type gain = structs.RebalanceGain

// oneRack returns a cluster whose machines of 4 cores are all promised to the team.
func oneRack(t *testing.T, policy string, machines ...string) *cluster {
	c := newCluster(t)
	c.Join("r/d/m1/w/k", machines...)
	c.promise(policy, len(machines))
	return c
}

func (c *cluster) promise(policy string, machines int) {
	spec := pooltest.Machines(team, machines)
	spec.Policy = policy
	c.Apply(spec)
}

func (c *cluster) setLoads(loads map[string]rebalance.Load) {
	c.loads = func() map[string]rebalance.Load { return loads }
}

func TestTheLighterMachineIsEmptied(t *testing.T) {
	c := oneRack(t, "", "a", "b", "idle")
	c.put(service("small", 1, 1), "a")
	c.put(service("large", 1, 2), "b")

	c.expectPlan("small:a>b empty", gain{MachinesFreed: 1})
	c.converge()
	c.expectNoMoves()
}

func TestWhatKeepsAMachineFromBeingEmptied(t *testing.T) {
	apart := []structs.Affinity{{Job: "large", Required: true}}
	cases := map[string]func(c *cluster, small, large *structs.Job){
		"require":           func(_ *cluster, small, _ *structs.Job) { small.Require = []string{"name == 'a'"} },
		"prefer":            func(_ *cluster, small, _ *structs.Job) { small.Prefer = map[string]int{"name == 'a'": 1} },
		"its own apart":     func(_ *cluster, small, _ *structs.Job) { small.Apart = apart },
		"another's apart":   func(_ *cluster, _, large *structs.Job) { large.Apart = []structs.Affinity{{Job: "small"}} },
		"no room":           func(_ *cluster, small, _ *structs.Job) { small.Resources.CPU = 2 * structs.Core },
		"the spread policy": func(c *cluster, _, _ *structs.Job) { c.promise("spread", 2) },
		"a warm target": func(c *cluster, _, _ *structs.Job) {
			c.setLoads(map[string]rebalance.Load{"a": {Network: 300}, "b": {Network: 500}})
		},
		"a port": func(_ *cluster, small, large *structs.Job) {
			small.Ports = []structs.Port{{Name: "http", Static: 8080}}
			large.Ports = small.Ports
		},
	}

	for name, change := range cases {
		t.Run(name, func(t *testing.T) {
			c, small, large := oneRack(t, "", "a", "b"), service("small", 1, 1), service("large", 1, 3)
			large.Require = []string{"name == 'b'"}
			change(c, &small, &large)
			c.put(small, "a")
			c.put(large, "b")
			c.expectNoMoves()
		})
	}
}

func TestBatchWorkStaysAndIsJoined(t *testing.T) {
	c := oneRack(t, "", "a", "b")
	c.put(service("large", 1, 3), "b")
	c.Run(pooltest.Batch(team+"/batch", 1, 2))
	c.expectNoMoves()

	c.Run(service("large", 1, 2))
	c.put(service("large", 1, 2), "b")
	c.expectPlan("large:b>a empty", gain{MachinesFreed: 1})
}

func TestATaskIsNotTakenFromOneThatMustBeNearIt(t *testing.T) {
	c := oneRack(t, "", "a", "b")
	c.put(service("cache", 1, 1), "a")
	web := service("web", 1, 1)
	web.Near = []structs.Affinity{{Job: "cache", Required: true}}
	c.put(web, "a")

	c.setLoads(map[string]rebalance.Load{"a": {CPU: 900}})
	c.expectNoMoves()
}

func TestAMachineIsNotWorthAnyNumberOfRestarts(t *testing.T) {
	for count, moves := range map[int]int{49: 49, 50: 0} {
		c, crumbs := oneRack(t, "pack", "a", "b"), service("crumbs", count, 0)
		crumbs.Resources = structs.TaskResources{CPU: 10, Memory: 16 * structs.MiB}
		c.put(crumbs, "a")

		anchor := pooltest.Batch(team+"/anchor", 1, 1)
		anchor.Require = []string{"name == 'b'"}
		c.Run(anchor)
		if got := len(c.plan().Moves); got != moves {
			t.Errorf("%d tasks: got %d moves, want %d", count, got, moves)
		}
	}
}

func TestAMoveUnderWayIsCountedOnAndContinued(t *testing.T) {
	c := oneRack(t, "", "a", "b")
	c.put(service("one", 1, 1), "a")
	c.put(service("two", 1, 1), "a")
	anchor := pooltest.Batch(team+"/anchor", 1, 2)
	anchor.Require = []string{"name == 'b'"}
	c.Run(anchor)
	c.expectPlan("one:a>b empty, two:a>b empty", gain{MachinesFreed: 1})

	c.Slow["one"] = true
	c.commit(new(c.plan()).Next(1))
	c.Settle()
	c.expectPlan("two:a>b empty", gain{MachinesFreed: 1})
}

func TestRoomIsMadeForALargeTask(t *testing.T) {
	c := oneRack(t, "spread", "a", "b")
	c.put(service("one", 1, 1), "a")
	c.put(service("two", 1, 2), "b")
	c.Run(service("large", 1, 4))

	c.expectPlan("one:a>b room", gain{TasksHoused: 1})
	c.converge()
	c.ExpectPlaced(team+"/large", 1)
}

func TestRoomIsMadeForAllOfAGangOrNone(t *testing.T) {
	for size, placed := range map[int]int{2: 2, 3: 0} {
		c := oneRack(t, "spread", "a", "b", "c", "d")
		for _, machine := range []string{"a", "b", "c", "d"} {
			c.put(service("on-"+machine, 1, 2), machine)
		}
		gang := pooltest.Batch(team+"/gang", size, 4)
		gang.Gang = true
		c.Run(gang)

		if housed := c.plan().Gain.TasksHoused; housed != placed {
			t.Errorf("a gang of %d: %d are housed, want %d", size, housed, placed)
		}
		if moves := c.converge(); moves != placed {
			t.Errorf("a gang of %d: got %d moves, want %d", size, moves, placed)
		}
		c.ExpectPlaced(team+"/gang", placed)
	}
}

func TestAHotMachineIsCooled(t *testing.T) {
	loads := map[structs.RebalanceGoal]func(int) rebalance.Load{
		structs.GoalCPU:     func(load int) rebalance.Load { return rebalance.Load{CPU: load} },
		structs.GoalPower:   func(load int) rebalance.Load { return rebalance.Load{Power: load} },
		structs.GoalNetwork: func(load int) rebalance.Load { return rebalance.Load{Network: load} },
	}

	for goal, of := range loads {
		c := newCluster(t)
		c.Join("r/d/m/w/k1", "a")
		c.Join("r/d/m/w/k2", "b")
		c.promise("spread", 2)
		c.put(service("small", 1, 1), "a")
		c.put(service("large", 1, 3), "a")
		c.put(service("other", 1, 1), "b")

		c.setLoads(map[string]rebalance.Load{"a": of(920), "b": of(400)})
		c.expectPlan(fmt.Sprintf("small:a>b %s", goal), gain{HotSpotsCooled: 1})

		c.setLoads(map[string]rebalance.Load{"a": of(920), "b": of(500)})
		c.expectNoMoves()
		c.setLoads(map[string]rebalance.Load{"a": of(840), "b": of(100)})
		c.expectNoMoves()
	}
}

func TestSpreadIsRestoredOntoNewMachinesWithinThePromise(t *testing.T) {
	c := oneRack(t, "", "a")
	c.put(service("web", 3, 1), "a")
	c.Join("r/d/m2/w/k", "b")
	c.Join("r/d/m3/w/k", "c")
	c.expectNoMoves()

	c.promise("", 2)
	c.expectPlan("web:a>b spread", gain{JobsSpread: 1, MachinesFreed: -1})
	c.promise("pack", 3)
	c.expectNoMoves()
	c.promise("", 3)
	c.expectPlan("web:a>b spread, web:a>c spread", gain{JobsSpread: 1, MachinesFreed: -2})

	c.converge()
	c.Expect("a:team[web] b:team[web] c:team[web]")
}

func TestSpreadIsRestoredAfterAFailure(t *testing.T) {
	c := newCluster(t)
	c.Join("r/d/m/w/k1", "a", "a2")
	c.Join("r/d/m/w/k2", "b")
	c.promise("", 3)
	web := service("web", 2, 1)
	web.Spread = []structs.Spread{{By: "rack"}}
	c.Run(web)

	c.Judge("b", true)
	c.Wait(time.Minute)
	c.Root.Do(&root.JudgeMachines{Verdicts: []fsm.Verdict{{Machine: "b"}}}, nil)
	c.Wait(time.Minute)
	if plan := c.plan(); plan.Gain.JobsSpread != 1 || plan.Moves[0].To != "b" {
		t.Fatalf("got %s in %s", show(plan), c.World)
	}
	c.converge()
}

func TestAMoveIntoRoomThatAnotherLeavesIsNotReady(t *testing.T) {
	c := oneRack(t, "", "a", "b", "c")
	c.put(service("busy", 1, 1), "a")
	c.put(service("large", 1, 3), "a")
	quiet := service("quiet", 1, 1)
	quiet.Apart = []structs.Affinity{{Job: "busy", Required: true}}
	c.put(quiet, "b")
	c.put(service("other", 1, 3), "c")

	c.setLoads(map[string]rebalance.Load{"a": {CPU: 880}})
	c.expectPlan("busy:a>c cpu, quiet:b>a empty?", gain{HotSpotsCooled: 1, MachinesFreed: 1})
}
