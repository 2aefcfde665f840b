package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func TestACommandInEachTaskDecidesWhenItStops(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 2)

	control := `task_control {
  command = ["/bin/sh", "-c", "echo $TWINE_STOP_CAUSE: 3 transactions in flight; test -e $SHARED/may-$TWINE_TASK_INDEX"]
}`
	c.RunJobs(job(c, "db", idle, tasks(3), quickly, control)).Exits(0)
	before := takeSnapshot(t, c, "db")

	restart := c.Command("job", "restart", "db")
	restart.Says("exit code 1: restart: 3 transactions in flight")
	c.Twine("job", "status", "db").Says("its task_control command refuses", "overruled in")
	c.Leader().Kill()
	c.Throughout(5*time.Second, "no task is stopped", before.sameProcesses)

	c.WriteFile(filepath.Join(c.Shared, "may-2"), "")
	status := c.AwaitJob("db", "has restarted one task", func(now structs.JobStatus) bool { return now.Updated == 1 && allHealthy(now) })
	for i, task := range status.Tasks {
		equal(t, "whether a task has a new process", task.PID != before.status.Tasks[i].PID, i == 2)
	}
	checkNoEvents(t, c, "task.forced")

	c.Twine("job", "force", "db")
	restart.Exits(0)
	equal(t, "the forced stops", len(c.Events(structs.EventQuery{Type: "task.forced"})), 2)
}

func TestTheShardedExampleIsUpdatedThroughItsController(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 2)

	program := buildExample(t, c, "sharded")
	run := func(key, release string, flags ...string) *harness.Program {
		return c.Command(append([]string{
			"job", "run", example(t, "sharded/sharded.hcl"), "-var", "program=" + program, "-var", "key=" + key, "-var", "release=" + release,
		}, flags...)...)
	}

	// A controller with another cluster's key answers no call.
	stranger := "whpk_" + strings.Repeat("A", 43) + "="
	run(stranger, "1").Exits(0)
	run(stranger, "2", "-detach").Exits(0)
	c.AwaitJob("store", "is blocked", func(now structs.JobStatus) bool { return strings.Contains(now.BlockedBy, "status 401") })
	equal(t, "the tasks that were updated", c.Job("store").Updated, 0)

	run(strings.TrimSpace(c.Twine("operator", "control-key").Stdout()), "2").Exits(0)

	// Tasks whose indexes differ by three share their data shards.
	var down []int
	most := 0
	for _, event := range c.Events(structs.EventQuery{Job: "store"}) {
		switch event.Type {
		case "task.stopping":
			if slices.ContainsFunc(down, func(other int) bool { return other%3 == *event.Index%3 }) {
				t.Fatalf("task %d was stopped while %v were down", *event.Index, down)
			}
			down = append(down, *event.Index)
			most = max(most, len(down))
		case "task.healthy":
			down = slices.DeleteFunc(down, func(other int) bool { return other == *event.Index })
		}
	}
	equal(t, "the most tasks that were down at once", most, 3)
	checkNoEvents(t, c, "task.forced")
}
