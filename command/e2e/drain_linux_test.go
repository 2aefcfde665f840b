package e2e

import (
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func TestADrainWaitsForRoomAndEndsOnlyWhenTheProcessesHaveExited(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	server, old := c.Servers[0], c.Agents[0]

	const slowToExit = `trap 'sleep 1; exit 0' TERM; while :; do sleep 0.2; done`
	c.RunJobs(job(c, "web", slowToExit, quickly, tasks(2))).Exits(0)
	c.RunJobs(job(c, "logs", idle, quickly, `type = "system"`)).Exits(0)
	c.RunJobs(job(c, "monitor", idle, quickly, `type = "system"`, `scope = "fleet"`)).Exits(0)
	monitor, before := processOf(t, c, c.Job("monitor").Tasks[0]), old.Tasks()

	c.Command("machine", "drain", old.Name, "-reason", "new disk", "-deadline", "1h", "-timeout", "2s").Exits(3).
		Says("the deadline is", "default/web[0] waits: no other machine has room", "system task, which goes last")
	c.Twine("job", "explain", "web").Says("draining (new disk)")

	old.Stop()
	server.Stop()
	server.Start()
	old.Start()
	c.AwaitMachine(old, structs.MachineDraining)
	c.Command("machine", "remove", old.Name).Exits(1).Says("still draining")
	equalLists(t, "the tasks", old.Tasks(), before)

	c.AddAgent()
	c.Twine("machine", "drain", old.Name).Says("Drained machine " + old.Name)
	equalLists(t, "the tasks that are left", old.Tasks(), []harness.Process{monitor})
	equal(t, "the owner", c.AwaitMachine(old, structs.MachineCordoned).Entitlement, "")
	c.Twine("machine", "list").Says("new disk")
	c.AwaitJob("web", "is healthy", allHealthy)
	checkNoEvents(t, c, "task.forced")

	c.Twine("machine", "drain", old.Name, "-fleet")
	equal(t, "whether the fleet task lives", monitor.Alive(), false)
	c.Twine("machine", "undrain", old.Name)
	c.Await("the fleet task is back", func() error { return harness.Expect(len(old.Tasks()) == 1, "it runs %v", old.Tasks()) })

	c.Twine("machine", "drain", "-topology", "rack=default", "-force")
	equal(t, "the tasks of web", c.Job("web").Placed, 0)
	c.Twine("events", "-type", "task.forced").Says("default/web[0]", "default/web[1]")

	left := old.Tasks()
	c.Twine("machine", "remove", old.Name)
	c.AwaitGone(left...)
}

func TestARemovedMachineThatReturnsIsRefusedAndStopsItsTasks(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	agent := c.Agents[0]

	c.RunJobs(job(c, "web", idle, quickly, tasks(1))).Exits(0)
	c.RunJobs(job(c, "monitor", idle, quickly, `type = "system"`, `scope = "fleet"`)).Exits(0)
	c.Command("machine", "remove", agent.Name).Exits(1).Says("neither down nor drained", "twine machine drain")
	processes := agent.Tasks()
	equal(t, "the number of tasks", len(processes), 2)

	agent.Kill()
	c.AwaitMachine(agent, structs.MachineDown)
	c.Twine("machine", "remove", agent.Name).Says("Removed machine")
	c.Command("machine", "status", agent.Name).Exits(1)
	c.Command("job", "logs", "web").Says("it was removed")
	equal(t, "the tasks of web", c.Job("web").Placed, 0)

	agent.Start()
	c.AwaitGone(processes...)
	agent.Says("was removed from the cluster")

	agent.PowerOff()
	agent.Wipe()
	agent.Start()
	c.AwaitJob("web", "is healthy", allHealthy)
	c.AwaitJob("monitor", "is healthy", allHealthy)
}
