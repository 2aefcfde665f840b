package rebalance_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/rebalance"
	"github.com/twine/twine/structs"
)

var fleets = flag.Int("fleets", 40, "how many seeded fleets must come to rest")

func TestAFewMovesAtATimeComeToRestAndBreakNoRule(t *testing.T) {
	goals := map[structs.RebalanceGoal]int{}
	for seed := range *fleets {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			c, moved := mixedCluster(t, random), map[structs.TaskID]int{}

			for plan := c.plan(); len(plan.Moves) > 0; plan = c.plan() {
				if !reflect.DeepEqual(plan, c.plan()) || !plan.Moves[0].Ready {
					t.Fatalf("the plan differs the second time, or cannot begin: %s", show(plan))
				}

				moves, before := plan.Next(1+random.IntN(4)), c.rulesMet()
				if seed%2 == 1 {
					moves = append(moves, c.readyDuring(moves)...)
				}
				housed := c.carryOut(moves)
				for rule, met := range c.rulesMet() {
					if was, known := before[rule]; known && met < was && !housed {
						t.Fatalf("%+v has gone from %d to %d with %+v", rule, was, met, moves)
					}
				}

				for _, move := range moves {
					goals[move.Goal]++
					if moved[move.Task]++; moved[move.Task] > 5 {
						t.Fatalf("a task keeps moving: %s", show(plan))
					}
				}
			}
		})
	}

	if t.Logf("moves by goal: %v", goals); len(goals) < 6 && *fleets >= 40 && !t.Failed() {
		t.Errorf("not all goals were reached")
	}
}

// readyDuring begins some moves, and returns a few of a plan that is made while their tasks are stopping.
func (c *cluster) readyDuring(moves []rebalance.Move) []rebalance.Move {
	defer clear(c.Slow)
	for _, move := range moves {
		c.Slow[move.Task.Job] = true
	}
	c.commit(moves)
	c.Settle()
	return new(c.plan()).Next(2)
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// mixedCluster has jobs with all kinds of rules, placed before the last MSB arrived, then shrunk, and joined by some large ones.
func mixedCluster(t *testing.T, random *rand.Rand) *cluster {
	c := newCluster(t)
	join := func(msb int) {
		for i := range 6 {
			c.JoinAs(fmt.Sprintf("r/d%d/m%d/w/k%d", msb/2, msb, i/3), func(facts *structs.Facts) {
				facts.Capacity.CPU, facts.Capacity.Memory = pick[structs.CPU](random, 8, 8, 12)*structs.Core, 32*structs.GiB
				facts.Labels = map[string]string{"disk": pick(random, "ssd", "hdd")}
			}, fmt.Sprintf("m%d-%d", msb, i))
		}
	}
	for msb := range 3 {
		join(msb)
	}
	policy := pick(random, "", "", "pack", "spread", "free_cpu / cpu")
	c.promise(policy, 18)

	const jobs = 14
	for number := range jobs {
		c.Run(mixedJob(random, number))
	}
	for number := range jobs {
		if name := fmt.Sprintf("%s/j%d", team, number); c.Job(name).Type() == structs.JobService {
			c.Scale(name, 1+random.IntN(c.Job(name).Count))
		}
	}

	join(3)
	c.promise(policy, 18+random.IntN(7))
	large := service("large", 1+random.IntN(8), 8)
	large.Gang = random.IntN(2) == 0
	c.Run(large)
	c.Wait(time.Minute)

	c.loads = mixedLoads(c, random, jobs)
	return c
}

func mixedJob(random *rand.Rand, number int) structs.Job {
	job := service(fmt.Sprintf("j%d", number), 2+random.IntN(8), pick(random, 1, 1, 2, 3))
	job.Resources.Memory = pick[structs.Bytes](random, 1, 4, 8) * structs.GiB
	other := structs.Affinity{Job: fmt.Sprintf("j%d", random.IntN(max(1, number))), By: pick[structs.Level](random, "machine", "rack")}
	other.Required = random.IntN(2) == 0

	switch kind := random.IntN(12); {
	case kind == 0:
		job.Require = []string{"labels.disk == 'ssd'"}
	case kind == 1:
		job.Prefer = map[string]int{"labels.disk == 'hdd'": 10}
	case kind == 2:
		job.Spread = []structs.Spread{{By: "rack", MaxPer: 2}}
	case kind == 3:
		job.Spread = []structs.Spread{{By: "disk"}, {By: "machine", MaxPer: 1}}
	case kind == 4 && number > 0:
		job.Near = []structs.Affinity{other}
	case kind == 5 && number > 0:
		job.Apart = []structs.Affinity{other}
	case kind == 6:
		job.Ports = []structs.Port{{Name: "http", Static: 8080}}
	case kind == 7:
		return pooltest.Batch(team+"/"+job.Name, 2, 1)
	}
	return job
}

// mixedLoads gives each job its own use of what it reserves, so that the planner's estimate of a task's part is wrong.
func mixedLoads(c *cluster, random *rand.Rand, jobs int) func() map[string]rebalance.Load {
	use := map[string]rebalance.Load{"large": {CPU: 500, Network: 500, Power: 500}}
	for number := range jobs {
		use[fmt.Sprintf("j%d", number)] = rebalance.Load{CPU: 300 + random.IntN(1000), Network: random.IntN(1400), Power: 500 + random.IntN(900)}
	}

	return func() map[string]rebalance.Load {
		loads, racks := map[string]rebalance.Load{}, map[structs.Topology]int{}
		for machine := range c.owner().Machines() {
			var load rebalance.Load
			for _, ref := range machine.Tasks {
				cores := int(c.owner().JobOf(ref).Newest().Spec.Resources.CPU / structs.Core)
				load.CPU += use[ref.Job].CPU * cores / int(machine.Facts.Capacity.CPU/structs.Core)
				load.Network += use[ref.Job].Network * cores / 10
				racks[machine.Facts.Topology] += use[ref.Job].Power * cores / 24
			}
			loads[machine.ID] = load
		}

		for machine := range c.Root.State().Machines.All() {
			load := loads[machine.ID]
			load.Power = 1 + racks[machine.Facts.Topology]
			loads[machine.ID] = load
		}
		return loads
	}
}

type taskRule struct {
	job   string
	index int
	rule  string
}

// rulesMet judges each rule of each task that is placed, with none of the planner's code. More is better.
func (c *cluster) rulesMet() map[taskRule]int {
	var programs fleet.Programs
	met := map[taskRule]int{}
	for job := range c.owner().Jobs() {
		for index, task := range job.Tasks() {
			if !task.Placed() {
				continue
			}
			machine, spec, score := c.describe(task), &job.Newest().Spec, 0
			note := func(rule string, holds bool) {
				if met[taskRule{job.Name, index, rule}] = 0; holds {
					met[taskRule{job.Name, index, rule}] = 1
				}
			}

			note("require", programs.Unmet(spec.Require, machine) < 0)
			for _, spread := range spec.Spread {
				note("max_per "+string(spread.By), spread.MaxPer == 0 || c.around(job.Name, spread.By, machine) <= spread.MaxPer)
			}
			for i, tie := range slices.Concat(spec.Near, spec.Apart) {
				if holds := (c.around(tie.Job, tie.By, machine) > 0) == (i < len(spec.Near)); tie.Required {
					note("tie to "+tie.Job, holds)
				} else if holds {
					score += tie.Weight
				}
			}
			for condition, weight := range spec.Prefer {
				if programs.Holds(condition, machine) {
					score += weight
				}
			}
			met[taskRule{job.Name, index, "score"}] = score
		}
	}
	return met
}

func (c *cluster) describe(task *shard.Task) fleet.Machine {
	machine := c.owner().Machine(task.Placement.Machine)
	return fleet.Machine{ID: machine.ID, Name: machine.Name, Facts: machine.Facts}
}

// around counts a job's tasks in the machine's domain.
func (c *cluster) around(job string, by structs.Level, machine fleet.Machine) (count int) {
	for _, task := range c.owner().Job(job).Tasks() {
		if task.Placed() && c.describe(task).Domain(by) == machine.Domain(by) {
			count++
		}
	}
	return count
}
