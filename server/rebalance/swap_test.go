package rebalance_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/rebalance"
	"github.com/twine/twine/structs"
)

const rival = "rival"

func acting(name string, machines int) structs.Entitlement {
	spec := pooltest.Machines(name, machines)
	spec.Rebalance = structs.RebalanceAct
	return spec
}

func (c *cluster) sceneOf(owner string) (rebalance.Scene, bool) {
	scene := c.scene()
	scene.Owner, scene.Partner = c.Shard.State().Entitlement(owner), c.sceneOf
	return scene, true
}

func (c *cluster) planFor(owner string) rebalance.Plan {
	scene, _ := c.sceneOf(owner)
	return rebalance.Make(scene)
}

func (c *cluster) expectSwaps(want string) []rebalance.Swap {
	c.T.Helper()
	plan := c.planFor(team)
	var got []string
	for _, swap := range plan.Swaps {
		got = append(got, fmt.Sprintf("%s for %s:%s %s %d", swap.Gives.Machine, swap.Partner, swap.Gets.Machine, swap.Goal, swap.Restarts))
	}
	if strings.Join(got, ", ") != want || len(plan.Moves) > 0 {
		c.T.Fatalf("the swaps are %q and the moves %q, want %q: %s", got, show(plan), want, c.World)
	}
	return plan.Swaps
}

func (c *cluster) begin(owner string, swap rebalance.Swap) (begun bool) {
	c.Root.Do(swap.Command(owner), &begun)
	return begun
}

// twoHalves is a full pool in which each owner has one MSB to itself.
func twoHalves(t *testing.T, change func(theirs *structs.Job)) *cluster {
	c := newCluster(t)
	c.Join("r/d/m1/w/k", "a1", "a2")
	c.Apply(acting(team, 2))
	c.Run(service("web", 2, 4))

	c.Join("r/d/m2/w/k", "b1", "b2")
	c.Apply(acting(rival, 2))
	theirs := pooltest.Service(rival+"/db", 2, 4)
	change(&theirs)
	c.Run(theirs)
	c.Wait(time.Minute)
	return c
}

func TestTwoOwnersOfAFullPoolSwapMachinesToSpread(t *testing.T) {
	c := twoHalves(t, func(*structs.Job) {})
	swap := c.expectSwaps("a1 for rival:b1 spread 2")[0]
	if !c.begin(team, swap) || c.begin(team, swap) {
		t.Fatal("the swap must begin once, and only once")
	}

	// The machine that comes is not given up for one that is free, though the tasks wait for it.
	c.Slow["db"] = true
	c.Join("r/d/m1/w/k", "free")
	c.Wait(10 * time.Second)
	c.Elect()
	c.Wait(10 * time.Second)
	c.Expect("a1:rival[] a2:team[web] b1:rival>team[db!] b2:rival[db] free:")
	c.expectSwaps("")

	clear(c.Slow)
	c.Wait(time.Minute)
	c.Expect("a1:rival[db] a2:team[web] b1:team[web] b2:rival[db] free:")
	c.expectSwaps("")
}

func TestNoSwapHarmsThePartner(t *testing.T) {
	for name, change := range map[string]func(*structs.Job){
		"a hard rule":  func(job *structs.Job) { job.Require = []string{"name in ['b1', 'b2']"} },
		"a preference": func(job *structs.Job) { job.Prefer = map[string]int{"name in ['b1', 'b2']": 5} },
		"a controller": func(job *structs.Job) { job.TaskControl = &structs.TaskControl{Command: []string{"ask"}} },
		"start_first":  func(job *structs.Job) { job.Update.StartFirst = true },
		"batch work":   func(job *structs.Job) { job.Type = structs.JobBatch },
		"its budget":   func(job *structs.Job) { job.Count, job.Resources.CPU = new(4), 2*structs.Core },
	} {
		t.Run(name, func(t *testing.T) { twoHalves(t, change).expectSwaps("") })
	}

	t.Run("no consent", func(t *testing.T) {
		c := twoHalves(t, func(*structs.Job) {})
		c.Apply(pooltest.Machines(rival, 2))
		c.expectSwaps("")
	})
	t.Run("a warm rack", func(t *testing.T) {
		c := twoHalves(t, func(*structs.Job) {})
		c.setLoads(map[string]rebalance.Load{"a2": {Power: 800}})
		c.expectSwaps("")
	})
}

func TestAnOwnerAtItsQuotaSwapsWithThePool(t *testing.T) {
	c := newCluster(t)
	c.Join("r/d/m1/w/k", "a1", "a2")
	c.Apply(acting(team, 2))
	c.Run(service("web", 2, 4))
	c.Join("r/d/m2/w/k", "new")
	c.Wait(time.Minute)

	c.begin(team, c.expectSwaps("a1 for :new spread 1")[0])
	c.Wait(time.Hour)
	c.Expect("a1: a2:team[web] new:team[web]")
	c.expectSwaps("")
}

// unevenPair has the team on a machine of 4 cores, and the rival with one small task on one of 8.
func unevenPair(t *testing.T) *cluster {
	c := newCluster(t)
	c.JoinAs("r/d/m/w/k", func(facts *structs.Facts) { facts.Capacity.CPU = 8 * structs.Core }, "big")
	c.Apply(acting(rival, 1))
	c.Run(pooltest.Service(rival+"/db", 1, 1))
	c.Join("r/d/m/w/k", "small")
	c.Apply(acting(team, 1))
	c.Run(service("web", 1, 1))
	c.Wait(time.Minute)
	c.expectSwaps("")
	return c
}

func TestASwapBringsALargerMachineToATaskThatWaits(t *testing.T) {
	c := unevenPair(t)
	c.Run(service("large", 1, 6))

	c.begin(team, c.expectSwaps("small for rival:big room 2")[0])
	c.Wait(time.Minute)
	c.ExpectPlaced(team+"/large", 1)
	c.ExpectPlaced(team+"/web", 1)
	c.ExpectPlaced(rival+"/db", 1)
}

func TestNoSwapLeavesATaskWaitingThatCouldTakeTheRoomOfAnother(t *testing.T) {
	c := unevenPair(t)
	c.Run(service("large", 2, 4))
	c.expectSwaps("")
}

func TestHalfOfASwapIsWithdrawnWhenTheOtherIs(t *testing.T) {
	c := twoHalves(t, func(*structs.Job) {})
	c.begin(team, c.expectSwaps("a1 for rival:b1 spread 2")[0])
	c.Slow["web"], c.Slow["db"] = true, true
	c.Settle()

	withdrawal := root.Claim{Entitlement: rival, Withdraw: []root.Ticket{c.Root.State().Ticket("a1")}}
	c.Root.Do(&root.ClaimMachines{Claims: []root.Claim{withdrawal}}, nil)
	c.Settle()
	c.Expect("a1:team[web!] a2:team[web] b1:rival[db!] b2:rival[db]")

	clear(c.Slow)
	c.Wait(time.Minute)
	c.Expect("a1:team[web] a2:team[web] b1:rival[db] b2:rival[db]")
}

func TestASwapCoolsAMachineUnlessItWouldHeatThePartners(t *testing.T) {
	c := unevenPair(t)
	c.setLoads(map[string]rebalance.Load{"small": {CPU: 950}, "big": {CPU: 200}})
	c.expectSwaps("small for rival:big cpu 2")
	c.setLoads(map[string]rebalance.Load{"small": {CPU: 950}, "big": {CPU: 400}})
	c.expectSwaps("")
}

func TestSwapsAndMovesComeToRestWithinBudgets(t *testing.T) {
	swaps := 0
	for seed := range *fleets {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c, owners := crowdedCluster(t, rand.New(rand.NewPCG(uint64(seed), 2)))
			placed := c.placedIn(owners)
			c.Committed = func(*shard.Plan) { c.checkBudgets(owners) }

			for round, quiet := 0, 0; quiet < len(owners); round++ {
				owner := owners[round%len(owners)]
				switch plan := c.planFor(owner); {
				case round > 300:
					t.Fatalf("it does not come to rest: %+v", plan)
				case len(plan.Swaps) > 0:
					if quiet, swaps = 0, swaps+1; !c.begin(owner, plan.Swaps[0]) {
						t.Fatalf("root refuses %+v", plan.Swaps[0])
					}
				case len(plan.Moves) > 0:
					quiet = 0
					c.commit(plan.Next(1))
				default:
					quiet++
				}
				c.Wait(30 * time.Second)
			}

			if now := c.placedIn(owners); now < placed {
				t.Errorf("%d tasks were placed, and now %d are: %s", placed, now, c.World)
			}
		})
	}
	if t.Logf("%d swaps", swaps); swaps < *fleets {
		t.Error("too few fleets had a swap")
	}
}

// crowdedCluster has three owners, each of which has filled an MSB of its own, and perhaps a few free machines in a fourth.
func crowdedCluster(t *testing.T, random *rand.Rand) (*cluster, []string) {
	c, owners := newCluster(t), []string{team, rival, "third"}
	for msb, owner := range owners {
		machines := 3 + random.IntN(4)
		for i := range machines {
			c.Join(fmt.Sprintf("r/d/m%d/w/k%d", msb, i/3), fmt.Sprintf("m%d-%d", msb, i))
		}
		c.Apply(acting(owner, machines))
		for number, cores := range pick(random, []int{4}, []int{2, 2}, []int{2, 1, 1}, []int{2, 1}) {
			c.Run(pooltest.Service(fmt.Sprintf("%s/j%d", owner, number), machines-random.IntN(min(2, number+1)), cores))
		}
	}
	for i := range random.IntN(3) {
		c.Join("r/d/m3/w/k", fmt.Sprint("free", i))
	}
	c.Wait(time.Minute)
	return c, owners
}

func (c *cluster) placedIn(owners []string) (tasks int) {
	for _, owner := range owners {
		tasks += c.Shard.State().Entitlement(owner).Usage().Total.Tasks
	}
	return tasks
}

func (c *cluster) checkBudgets(owners []string) {
	for _, owner := range owners {
		for job := range c.Shard.State().Entitlement(owner).Jobs() {
			away := 0
			for _, task := range job.Tasks() {
				if !task.Placed() || task.Stopping() {
					away++
				}
			}
			if away > 1 {
				c.T.Fatalf("%d tasks of %s/%s are away: %s", away, owner, job.Name, c.World)
			}
		}
	}
}
