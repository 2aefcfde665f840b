package rebalance_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/rebalance"
	"github.com/twine/twine/structs"
)

// team is the owner in all these tests.
const team = "team"

// cluster is the real scheduler, with the test in the place of the rebalancer's loop.
type cluster struct {
	*pooltest.World

	// loads may be nil.
	loads func() map[string]rebalance.Load
}

func newCluster(t testing.TB) *cluster { return &cluster{World: pooltest.New(t)} }

func (c *cluster) owner() *shard.Entitlement { return c.Shard.State().Entitlement(team) }

func (c *cluster) scene() rebalance.Scene {
	scene := rebalance.Scene{Root: c.Root.State(), Owner: c.owner()}
	if c.loads != nil {
		scene.Loads = c.loads()
	}
	return scene
}

func (c *cluster) plan() rebalance.Plan { return rebalance.Make(c.scene()) }

func (c *cluster) commit(moves []rebalance.Move) {
	command := rebalance.Wishes(moves)
	command.Lasts = structs.Duration(4 * time.Minute)
	c.Shard.Do(command, nil)
}

// carryOut commits moves, and fails unless the scheduler makes each of them as it was planned.
// That is unless it reports that a task which waited has been placed, since that may have taken any room and asks no other job.
func (c *cluster) carryOut(moves []rebalance.Move) (housed bool) {
	c.T.Helper()
	placed := c.owner().Usage().Total.Tasks
	c.commit(moves)
	if c.Wait(5 * time.Minute); c.owner().Usage().Total.Tasks > placed {
		return true
	}

	for _, move := range moves {
		if got := c.owner().JobOf(move.Task).Task(move.Task.Index).Placement.Machine; got != move.To {
			c.T.Fatalf("after %+v the task is on %q", move, got)
		}
	}
	return false
}

// converge makes a move at a time until there is none, and returns how many there were.
func (c *cluster) converge() (moves int) {
	c.T.Helper()
	for plan := c.plan(); len(plan.Moves) > 0; plan = c.plan() {
		if moves++; moves > 100 {
			c.T.Fatalf("the moves do not end: %s", show(plan))
		}
		c.carryOut(plan.Next(1))
	}
	return moves
}

func service(name string, count, cores int) structs.Job {
	return pooltest.Service(team+"/"+name, count, cores)
}

// put runs a job on the named machines, and then lifts that rule, which restarts nothing.
func (c *cluster) put(job structs.Job, machines ...string) {
	c.T.Helper()
	pinned := job
	pinned.Require = []string{"name in ['" + strings.Join(machines, "', '") + "']"}
	c.Run(pinned)
	c.Run(job)
	c.Wait(time.Minute)
}

// show gives each move as "JOB:FROM>TO GOAL", with a "?" if it is not ready.
func show(plan rebalance.Plan) string {
	var moves []string
	for _, move := range plan.Moves {
		text := fmt.Sprintf("%s:%s>%s %s", move.Task.Job, move.From, move.To, move.Goal)
		if !move.Ready {
			text += "?"
		}
		moves = append(moves, text)
	}
	return strings.Join(moves, ", ")
}

func (c *cluster) expectPlan(want string, gain structs.RebalanceGain) {
	c.T.Helper()
	if plan := c.plan(); show(plan) != want || plan.Gain != gain || plan.Cut {
		c.T.Fatalf("\ngot  %q %+v cut=%t\nwant %q %+v\nin   %s", show(plan), plan.Gain, plan.Cut, want, gain, c.World)
	}
}

func (c *cluster) expectNoMoves() {
	c.T.Helper()
	c.expectPlan("", structs.RebalanceGain{})
}

func (c *cluster) machinesInUse() (count int) {
	for machine := range c.owner().Machines() {
		if !machine.Idle() {
			count++
		}
	}
	return count
}
