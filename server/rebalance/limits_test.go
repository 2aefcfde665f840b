package rebalance_test

import (
	"testing"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/rebalance"
	"github.com/twine/twine/structs"
)

func TestMovesTogetherStayWithinAPowerLimit(t *testing.T) {
	c, web := oneRack(t, "", "a"), service("web", 4, 1)
	web.Resources.Power = 10 * structs.Watt
	c.put(web, "a")
	c.Join("r/d/m2/w/k", "b")
	c.promise("", 2)

	limit := func(watts structs.Watts) {
		c.Root.Do(&root.ApplyPower{Domains: []structs.PowerDomain{{Path: "r/d/m2", Limit: watts}}}, nil)
		c.Settle()
	}
	limit(1000 * structs.Watt)
	c.expectPlan("web:a>b spread, web:a>b spread", gain{JobsSpread: 1, MachinesFreed: -1})

	idle := c.Root.State().PowerBooks().Reserved("r/d/m2")
	limit(idle + 5*structs.Watt)
	c.expectNoMoves()
	limit(idle + 15*structs.Watt)
	if moves := c.converge(); moves != 1 {
		t.Errorf("got %d moves, and there are watts for 1", moves)
	}
}

func TestAChildsTasksMoveWithinItsPinsAndQuota(t *testing.T) {
	c := newCluster(t)
	c.Join("r/d1/m/w/k", "a")
	c.Join("r/d2/m/w/k", "b")
	child := pooltest.Cores("child", 1)
	child.Parent, child.Datacenters = team, []string{"d1"}
	c.Apply(pooltest.Machines(team, 2), child)

	c.put(pooltest.Service("child/small", 1, 1), "a")
	large := service("large", 1, 3)
	large.Require = []string{"name == 'b'"}
	c.Run(large)
	c.expectNoMoves()

	// The quota is used up by the task that moves.
	child.Datacenters = nil
	c.Apply(child)
	c.expectPlan("small:a>b empty", gain{MachinesFreed: 1})
	c.converge()
}

func TestNoRoomIsMadeForATaskBeyondItsQuota(t *testing.T) {
	c := oneRack(t, "spread", "a", "b")
	child := pooltest.Cores("child", 3)
	child.Parent = team
	c.Apply(child)

	c.put(service("one", 1, 1), "a")
	c.put(service("two", 1, 1), "b")
	c.Run(pooltest.Service("child/large", 1, 4))
	c.expectNoMoves()
}

func TestSparesAreNotFilled(t *testing.T) {
	c := newCluster(t)
	c.Join("r/d/m/w/k", "a", "b")
	c.JoinAs("r/d/m/w/k", func(facts *structs.Facts) { facts.Capacity.CPU = 16 * structs.Core }, "spare")
	spec := pooltest.Machines(team, 3)
	spec.SpareMachines = 1
	c.Apply(spec)

	c.put(service("one", 1, 3), "a")
	c.put(service("two", 1, 3), "b")
	c.expectNoMoves()
}

func TestThePolicyChoosesAmongTargets(t *testing.T) {
	for policy, want := range map[string]string{"pack": "small:a>b empty", "0 - free_cpu": "small:a>c empty"} {
		c := oneRack(t, policy, "a", "b", "c")
		c.put(service("small", 1, 1), "a")
		c.put(service("large", 1, 3), "b")
		middle := service("middle", 1, 2)
		middle.Require = []string{"name == 'c'"}
		c.Run(middle)
		c.expectPlan(want, gain{MachinesFreed: 1})
	}
}

func TestASearchThatIsCutSaysSo(t *testing.T) {
	scene := churned(t, 100, 2, 1).scene()
	whole, part := rebalance.EmptyWithin(scene, 1<<30), rebalance.EmptyWithin(scene, 2000)
	if whole.Cut || !part.Cut || part.Gain.MachinesFreed == 0 || part.Gain.MachinesFreed >= whole.Gain.MachinesFreed {
		t.Errorf("the whole search gives %+v, cut=%t, and a short one %+v, cut=%t", whole.Gain, whole.Cut, part.Gain, part.Cut)
	}
}
