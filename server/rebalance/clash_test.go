package rebalance_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

func sensitive(job structs.Job) structs.Job {
	job.Interference = &structs.Interference{LatencySensitive: true}
	return job
}

func heavy(job structs.Job, on structs.SharedResource) structs.Job {
	job.Interference = &structs.Interference{HeavyOn: []structs.SharedResource{on}}
	return job
}

// beside counts the tasks that have a neighbour which they clash with.
func (c *cluster) beside() (tasks int) {
	for machine := range c.owner().Machines() {
		for _, ref := range machine.Tasks {
			tasks += min(1, len(allocator.Neighbours(c.owner(), c.owner().JobOf(ref), machine)))
		}
	}
	return tasks
}

func TestTheHeavyNeighbourMovesAndIsNotBroughtBack(t *testing.T) {
	c := oneRack(t, "", "a", "b")
	c.put(sensitive(service("web", 1, 1)), "a")
	c.put(heavy(service("hog", 1, 1), structs.SharedDisk), "a")

	c.expectPlan("hog:a>b interference", gain{TasksParted: 1, MachinesFreed: -1})
	c.converge()
	c.expectNoMoves()
}

func TestTheSensitiveTaskLeavesANeighbourThatCannotMove(t *testing.T) {
	c := oneRack(t, "", "a", "b")
	c.put(sensitive(service("web", 1, 1)), "a")
	c.put(service("other", 1, 3), "b")
	c.put(heavy(pooltest.Batch(team+"/scan", 1, 1), structs.SharedCPU), "a")
	c.expectPlan("web:a>b interference", gain{TasksParted: 1})
}

func TestNeighboursStayWhereAMoveGainsNothingOrCostsSpread(t *testing.T) {
	c := oneRack(t, "", "a", "b")
	c.Run(sensitive(service("web", 2, 1)))
	c.Run(heavy(service("hog", 2, 1), structs.SharedNetwork))
	c.Wait(time.Minute)
	if c.expectNoMoves(); c.beside() != 4 {
		t.Errorf("the jobs are not spread: %s", c.World)
	}
}

func TestTheRebalancerLeavesAMachineThatTheAllocatorTookForQuiet(t *testing.T) {
	c := oneRack(t, "pack", "a", "b", "c")
	c.Run(heavy(service("hog", 1, 1), structs.SharedCPU))
	c.Run(service("plain", 1, 1))
	c.Run(sensitive(service("web", 1, 1)))
	c.Wait(time.Minute)

	if c.expectNoMoves(); c.machinesInUse() != 2 || c.beside() != 0 {
		t.Errorf("got %s", c.World)
	}
}

// The jobs are placed knowing nothing, as those are whose traits are inferred later.
func TestFleetsWithBadNeighboursComeToRestAndStaySoAfterRestarts(t *testing.T) {
	var before, after, moves, restarted int
	for seed := range *fleets {
		random, c := rand.New(rand.NewPCG(uint64(seed), 2)), newCluster(t)
		for i := range 16 {
			c.JoinAs(fmt.Sprintf("r/d/m%d/w/k", i%2), func(facts *structs.Facts) { facts.Capacity.CPU *= 2 }, fmt.Sprint("m", i))
		}
		c.promise(pick(random, "", "pack", "spread"), 16)

		var jobs []structs.Job
		for number := range 18 {
			jobs = append(jobs, service(fmt.Sprint("j", number), 1+random.IntN(5), 1+random.IntN(2)))
			c.Run(jobs[number])
		}
		for number, job := range jobs {
			c.Run([]structs.Job{job, sensitive(job), heavy(job, pick(random, structs.SharedResources...))}[number%3])
		}
		c.Wait(time.Minute)

		before += c.beside()
		moves += c.converge()
		after += c.beside()

		for _, job := range jobs {
			job = c.Job(team + "/" + job.Name).Newest().Spec
			job.Count, job.Command = &c.Job(team+"/"+job.Name).Count, []string{"next"}
			c.Run(job)
		}
		c.Wait(10 * time.Minute)
		restarted += c.beside()
		c.converge()
	}

	t.Logf("%d tasks had a bad neighbour, %d after %d moves, and %d once the allocator had placed all anew", before, after, moves, restarted)
	if max(after, restarted)*4 > before {
		t.Error("too few were parted")
	}
}
