package e2e

import (
	"fmt"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
)

func TestAMigrationRunsOnceBeforeItsVersionAndStopsItIfItFails(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	version := func(name string, code int) string {
		step := fmt.Sprintf("echo migrates $TWINE_ROLLOUT_VERSION >> $SHARED/order; echo no such column; exit %d", code)
		return job(c, "web", "echo starts "+name+" >> $SHARED/order; exec sleep 3600", tasks(2), quickly,
			fmt.Sprintf("before_rollout { command = [\"/bin/sh\", \"-c\", %q] }", step))
	}

	c.RunJobs(version("old", 0)).Exits(0)
	c.RunJobs(version("new", 3)).Exits(1).Says("before_rollout step failed: exited with code 3")
	c.Twine("job", "logs", "web-before-rollout").Exits(0).Says("no such column")
	c.RunJobs(version("new", 0)).Exits(0)
	c.RunJobs(version("new", 0)).Exits(0).Says("unchanged")

	want := []string{"migrates 1", "starts old", "starts old", "migrates 2", "migrates 3", "starts new", "starts new"}
	c.Await("every task to note its start", func() error {
		return harness.Expect(len(sharedLines(c, "order")) >= len(want), "got %q", sharedLines(c, "order"))
	})
	equalLists(t, "the order", sharedLines(c, "order"), want)
}
