package e2e

import (
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func TestAFleetTaskKeepsItsProcessWhileItsMachineChangesHands(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	agent := c.Agents[0]
	awaitOwner := func(owner string) {
		t.Helper()
		c.Await("the machine's owner is "+owner, func() error {
			got := c.AwaitMachine(agent, structs.MachineReady).Entitlement
			return harness.Expect(got == owner, "it is %q", got)
		})
	}

	c.Twine("entitlement", "apply", c.WriteFile("default.hcl", `entitlement "default" { idle_timeout = "1s" }`)).Exits(0)
	c.RunJobs(job(c, "monitor", ticking, quickly, `type = "system"`, `scope = "fleet"`, `port "http" {}`)).Exits(0)
	before := c.Job("monitor").Tasks[0]
	process := processOf(t, c, before)
	awaitOwner("")

	c.RunJobs(job(c, "web", idle, quickly, tasks(1))).Exits(0)
	awaitOwner("default")
	c.Twine("machine", "status", agent.Name).Says("default/monitor", "default/web")

	agent.Stop()
	agent.Start()
	c.Twine("job", "delete", "web").Exits(0)
	awaitOwner("")

	after := c.AwaitJob("monitor", "is healthy", allHealthy).Tasks[0]
	equal(t, "the run", after.Run, before.Run)
	equal(t, "the process", processOf(t, c, after), process)

	c.Twine("job", "logs", "monitor").Says("tick 0")
	c.Twine("job", "explain", "monitor").Says(agent.Name)
	c.Twine("events", "-job", "monitor").Says("job.created", "task.started")
	c.Twine("job", "delete", "monitor").Exits(0)
	c.AwaitGone(process)
}
