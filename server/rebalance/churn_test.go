package rebalance_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/rebalance"
	"github.com/twine/twine/structs"
)

func TestChurnIsUndone(t *testing.T) {
	got := defragment(churned(t, 200, 4, 1), 40)
	if t.Logf("%+v", got); got.freed*100 < got.repackFrees*80 {
		t.Errorf("freed %d machines, and a repack frees %d", got.freed, got.repackFrees)
	}
}

// BenchmarkChurn is to be run with -benchtime 1x. Most of its time goes to the scheduler, which makes every move.
func BenchmarkChurn(b *testing.B) {
	for seed := range uint64(3) {
		b.Run(fmt.Sprintf("seed=%d", seed+1), func(b *testing.B) {
			var got outcome
			for b.Loop() {
				got = defragment(churned(b, 5000, 60, seed+1), 500)
			}

			b.Logf("%+v", got)
			b.ReportMetric(100*float64(got.freed)/float64(got.repackFrees), "%-of-repack")
			b.ReportMetric(float64(got.moves), "moves")
			b.ReportMetric(got.slowest.Seconds()*1000, "slowest-plan-ms")
			b.ReportMetric(got.costliest.Seconds()*1000, "slowest-plan-cpu-ms")
		})
	}
}

// BenchmarkEveryGoal times one plan for a fleet with a fifth of its machines hot, a new datacenter, and gangs that fit nowhere.
func BenchmarkEveryGoal(b *testing.B) {
	c, random := churned(b, 5000, 60, 1), rand.New(rand.NewPCG(1, 3))
	for i := range 500 {
		c.Join(fmt.Sprintf("r/new/m%d/w/k", i%20), fmt.Sprintf("new-%d", i))
	}
	c.promise("", 5500)
	for i := range 20 {
		gang := pooltest.Batch(fmt.Sprintf("%s/gang%d", team, i), 1000, 60)
		gang.Gang, gang.Require = true, []string{"datacenter == 'd0'"}
		gang.Spread = []structs.Spread{{By: "msb", MaxPer: 49}}
		c.Run(gang)
	}

	scene := c.scene()
	scene.Loads = map[string]rebalance.Load{}
	for machine := range c.owner().Machines() {
		scene.Loads[machine.ID] = rebalance.Load{CPU: random.IntN(1000), Network: random.IntN(900)}
	}

	var plan rebalance.Plan
	used := processorTime()
	for b.Loop() {
		plan = rebalance.Make(scene)
	}
	b.ReportMetric((processorTime()-used).Seconds()*1000/float64(b.N), "cpu-ms/op")
	b.Logf("%d moves, %+v, cut=%t", len(plan.Moves), plan.Gain, plan.Cut)
}

type outcome struct {
	tasks, inUse, freed, repackFrees int
	// floor is the machines that the tasks' cpu alone would fill.
	floor             int
	plans, cut, moves int
	// slowest is by the clock, and costliest by the processor time of the whole process.
	slowest, costliest time.Duration
}

// defragment makes so many moves of each plan, until a plan has none.
func defragment(c *cluster, batch int) outcome {
	c.T.Helper()
	got := outcome{inUse: c.machinesInUse(), tasks: c.owner().Usage().Total.Tasks}
	got.floor = int(c.owner().Usage().Total.CPU/(64*structs.Core)) + 1
	got.repackFrees = got.inUse - c.repack()

	for {
		runtime.GC()
		start, used := time.Now(), processorTime()
		plan := rebalance.Make(c.scene())
		got.slowest, got.costliest = max(got.slowest, time.Since(start)), max(got.costliest, processorTime()-used)

		if got.plans++; plan.Cut {
			got.cut++
		}
		if len(plan.Moves) == 0 {
			break
		}

		moves := plan.Next(batch)
		if got.moves += len(moves); got.moves > 2*got.tasks {
			c.T.Fatalf("the moves do not end: %+v", got)
		}
		c.carryOut(moves)
	}

	// The steady fleet gets no moves once its idle machines have gone back, either.
	c.Wait(2 * time.Hour)
	c.expectNoMoves()
	got.freed = got.inUse - c.machinesInUse()
	return got
}

// churned fills machines of 64 cores to 80%, replaces a third of the jobs three times over, and then ends jobs until they are half full.
func churned(t testing.TB, machines, msbs int, seed uint64) *cluster {
	c, random := newCluster(t), rand.New(rand.NewPCG(seed, 2))
	for i := range machines {
		msb, rack := i%msbs, i/msbs/20
		c.JoinAs(fmt.Sprintf("r/d%d/m%d/w/k%d", msb%3, msb, rack), func(facts *structs.Facts) {
			facts.Capacity.CPU, facts.Capacity.Memory = 64*structs.Core, 256*structs.GiB
		}, fmt.Sprintf("%08x-%d", random.Uint32(), i))
	}
	c.promise("", machines)

	var running []structs.Job
	cores, made := 0, 0
	coresOf := func(job structs.Job) int { return *job.Count * int(job.Resources.CPU/structs.Core) }

	for _, percent := range []int{80, 53, 80, 53, 80, 53, 80, 50} {
		var fresh []structs.Job
		for ; cores < machines*64*percent/100 && percent == 80; made++ {
			job := churnJob(random, made, machines).WithDefaults()
			fresh, cores = append(fresh, job), cores+coresOf(job)
		}
		for jobs := range slices.Chunk(fresh, 50) {
			c.Shard.Do(&shard.SubmitJobs{Entitlement: team, Jobs: jobs}, nil)
		}

		for running = append(running, fresh...); cores > machines*64*percent/100 && percent < 80; {
			at := random.IntN(len(running))
			c.Shard.Do(&shard.ScaleJob{Job: running[at].ID()}, nil)
			cores -= coresOf(running[at])
			running = slices.Delete(running, at, at+1)
		}
		c.Wait(time.Minute)
	}
	return c
}

func churnJob(random *rand.Rand, number, machines int) structs.Job {
	cores := pick(random, 1, 2, 3, 4, 5, 6, 8, 11, 16, 22, 30, 36)
	job := service(fmt.Sprintf("j%d", number), min(machines/25, pick(random, 1, 2, 3, 5, 10, 20, 50, 100)), cores)
	job.Resources.Memory = structs.Bytes(cores*pick(random, 2, 3, 4, 4, 6)) * structs.GiB
	job.Update.MinHealthy = new(structs.Duration(0))

	switch random.IntN(10) {
	case 0:
		job.Spread = []structs.Spread{{By: "rack", MaxPer: 2}}
	case 1:
		job.Spread = []structs.Spread{{By: "msb"}, {By: "machine", MaxPer: 1}}
	}
	return job
}

// repack returns the fewest machines on which the policy "pack" puts the placed tasks, taking jobs in any of three decreasing orders.
func (c *cluster) repack() int {
	cpu := func(job *shard.Job) int64 { return int64(job.Newest().Spec.Resources.CPU) }
	memory := func(job *shard.Job) int64 {
		return int64(job.Newest().Spec.Resources.Memory/structs.GiB) * int64(structs.Core) / 4
	}
	both := func(job *shard.Job) int64 { return cpu(job) + memory(job) }

	fewest := c.owner().MachineCount()
	for _, size := range []func(*shard.Job) int64{cpu, memory, both} {
		jobs := slices.SortedStableFunc(c.owner().Jobs(), func(a, b *shard.Job) int { return cmp.Compare(size(b), size(a)) })
		fewest = min(fewest, c.pack(jobs))
	}
	return fewest
}

// pack places one task at a time, so that the policy compares as many machines as it ever does.
func (c *cluster) pack(jobs []*shard.Job) int {
	index, used := fleet.New(), map[string]bool{}
	for machine := range c.Root.State().Machines.All() {
		index.Set(fleet.Machine{ID: machine.ID, Name: machine.Name, Facts: machine.Facts})
	}
	policy, _ := fleet.ParsePolicy("pack")

	for _, job := range jobs {
		spec := &job.Newest().Spec
		request := &fleet.Request{Spec: &spec.TaskSpec, Placement: spec.Placement, Policy: policy, Tasks: make([]fleet.Task, 1)}
		for range job.Tally.Placed {
			choices := index.Place(request)
			if len(choices) == 0 {
				c.T.Fatalf("the repack has no room for %s", job.Name)
			}
			request.Placed, used[choices[0].Machine] = append(request.Placed, choices[0].Machine), true
		}
	}
	return len(used)
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		return 0
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
