package e2e

import (
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func TestRulesPlaceMoveAndExplainTasks(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 0)
	first := c.AddAgent("-topology", "rack=r1", "-label", "disk=ssd")
	second := c.AddAgent("-topology", "rack=r2", "-label", "disk=ssd")
	slow := c.AddAgent("-topology", "rack=r3", "-label", "disk=hdd")
	for _, agent := range c.Agents {
		c.AwaitMachine(agent, structs.MachineReady)
	}

	db := func(require string) string {
		return job(c, "db", idle, quickly, "count = 2", `require = ["`+require+`"]`,
			`prefer = { "rack == 'r1'" = 30 }`, "spread {\nby = \"rack\"\nmax_per = 1\n}")
	}
	machines := func() []string {
		tasks := c.AwaitJob("db", "is healthy", allHealthy).Tasks
		return []string{tasks[0].Machine, tasks[1].Machine}
	}

	c.RunJobs(db("labels.disk == 'ssd'")).Exits(0)
	equalLists(t, "the machines", machines(), []string{first.Name, second.Name})
	c.Twine("job", "explain", "db", "-index", "1").Says("Task 1 is on "+second.Name, "weigh 0", "has 30", "2 of 2")
	c.Command("job", "explain", "db", "-index", "2").Exits(1).Says("has no task 2")

	c.Twine("job", "scale", "db", "3", "-detach").Exits(0)
	c.Twine("job", "status", "db").Says("1 machine does not meet the requirement", "limit of 1 per rack")
	c.Twine("job", "explain", "db").Says("1 task. One more would fit on 0 of 3 machines", "raise max_per", "drop the requirement")
	c.Twine("job", "scale", "db", "2").Exits(0)

	c.RunJobs(db("rack == 'r1'")).Exits(1).Says("task 1 is on a machine that does not meet require")
	equalLists(t, "the machines", machines(), []string{first.Name, second.Name})
	c.RunJobs(db("rack != 'r2'")).Exits(0)
	equalLists(t, "the machines", machines(), []string{first.Name, slow.Name})
}
