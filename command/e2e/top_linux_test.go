package e2e

import (
	"strings"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func TestTopTellsABusyTaskFromAnIdleOne(t *testing.T) {
	t.Parallel()
	onHostAndInContainer(t, func(t *testing.T, c *harness.Cluster, web func(string, ...string)) {
		// Task 1 fills a buffer of 40 MiB again and again, held to a fifth of a core.
		web(`test $TWINE_TASK_INDEX = 1 && exec dd if=/dev/zero of=/dev/null bs=40M; `+idle,
			"count = 2", "resources {\ncpu = 0.1\ncpu_max = 0.2\n}")

		c.Await("the figures show the load", func() error {
			var usage structs.JobUsage
			c.Twine("job", "top", "web", "-json", "-sort", "memory").Decode(&usage)
			busy, quiet := *usage.Tasks[0].Used, *usage.Tasks[1].Used
			return harness.Expect(usage.Tasks[0].Index == 1 && busy.Processes == 1 && quiet.CPU == 0 && quiet.Memory < 10*structs.MiB &&
				busy.CPU > 150 && busy.CPU < 250 && busy.Memory >= 40*structs.MiB && busy.Memory < 50*structs.MiB, "got %+v and %+v", busy, quiet)
		})
		equal(t, "the lines for one task", len(lines(c.Twine("job", "top", "web", "-index", "1").Says("MEMORY%").Stdout())), 3)

		live := c.OnTerminal(24, 100, "job", "top", "web")
		live.Says("\x1b[4A")
		live.Type("\x03").Exits(0)
	})
}

func TestTopNamesAMachineThatItCannotReach(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 2)
	c.RunJobs(job(c, "web", idle, quickly, tasks(2))).Exits(0)
	lost := c.Member(c.Job("web").Tasks[0].Machine)
	lost.Stop()

	top := c.Command("job", "top", "web").Exits(1).Says("cannot measure on machine "+lost.Name, "1 task could not be measured")
	equal(t, "whether the other task has figures", strings.Contains(lines(top.Stdout())[3], "%"), true)
	checkRefused(t, c.Command(inWeb("true", "-index", "0")...), "cannot reach default/web[0] on machine "+lost.Name)
}
