package fleetjob_test

import (
	"testing"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var onlyA = structs.MachineSelector{Names: []string{"a"}}

func (c *cluster) drain(fleet bool) {
	request := structs.DrainMachinesRequest{CordonMachinesRequest: structs.CordonMachinesRequest{MachineSelector: onlyA}, Fleet: fleet}
	c.root.Do(&root.DrainMachines{Request: request}, nil)
}

func TestFleetTasksLeaveOnlyIfAskedAndAfterTheOwnersHave(t *testing.T) {
	withEitherLeader(t, func(c *cluster) {
		expectOpen := func(want bool) {
			c.t.Helper()
			c.settle()
			if _, copied := c.fleet.State().Machine("a"); copied.Departing() == want || copied.Room.Down == want {
				c.t.Fatalf("the copy is %+v", copied)
			}
		}

		c.register("a", 4, "ssd")
		c.submit("default")
		c.drain(false)
		expectOpen(true)

		c.root.Do(&root.UndrainMachines{Selector: onlyA}, nil)
		c.root.Do(&root.ClaimMachines{Claims: []root.Claim{{Entitlement: "default", Borrow: []root.Ticket{{Machine: "a"}}}}}, nil)
		c.drain(true)
		expectOpen(true)

		c.root.Do(&root.SettleMachines{Entitlement: "default", Release: []root.Release{{Ticket: root.Ticket{Machine: "a", Epoch: 1}}}}, nil)
		expectOpen(false)

		c.root.Do(&root.UndrainMachines{Selector: onlyA}, nil)
		expectOpen(true)
	})
}

func TestARemovedMachineGoesWithItsFleetTasks(t *testing.T) {
	withEitherLeader(t, func(c *cluster) {
		c.register("a", 4, "ssd")
		id := c.submit("default")
		c.plan(id, shard.JobPlan{Place: []shard.Placing{{Version: 1, Machine: "a", Ports: []int{32100, 9100}}}})
		c.settle()

		c.drain(false)
		c.root.Do(&root.RemoveMachines{Selector: onlyA}, nil)
		c.settle()

		if owner, job := c.fleet.State().Job(id); owner.MachineCount() != 0 || job.Tally.Known != 0 || owner.Released("a") != nil {
			c.t.Errorf("the store has %d machines, and the tasks %+v", owner.MachineCount(), job.Tally)
		}
	})
}
