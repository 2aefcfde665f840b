package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func TestBatchRetries(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 2)

	// Task N fails N times.
	script := `echo $TWINE_TASK_INDEX >> $SHARED/runs
[ $(grep -cx $TWINE_TASK_INDEX $SHARED/runs) -gt $TWINE_TASK_INDEX ]`
	c.RunJobs(job(c, "flaky", script, `type = "batch"`, tasks(3), "retries = 1")).Exits(1).Says("1 of 3 tasks failed")

	equalLists(t, "the runs", slices.Sorted(slices.Values(sharedLines(c, "runs"))), []string{"0", "1", "1", "2", "2"})
	status := c.Job("flaky")
	equal(t, "the job's state", status.State, structs.JobFailed)
	for i, want := range []structs.TaskState{structs.TaskSucceeded, structs.TaskSucceeded, structs.TaskFailed} {
		equal(t, "a task's state", status.Tasks[i].State, want)
	}
}

func TestBatchTimeLimit(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)

	// Not even a clean exit at the stop signal makes it a success.
	script := `trap 'exit 0' TERM; sleep 3600 & wait`
	c.RunJobs(job(c, "slow", script, `type = "batch"`, "retries = 0", `time_limit = "1s"`)).Exits(1).Says("time limit")

	task := c.Job("slow").Tasks[0]
	equal(t, "the task's state", task.State, structs.TaskFailed)
	equal(t, "the cause", task.LastExit.Cause, structs.ExitTimeLimit)
	equalLists(t, "the task's processes", c.TaskProcesses(), nil)
}

func TestFinishedBatchWorkRunsAgainOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	file := job(c, "sum", `echo run >> $SHARED/runs; echo "result $TWINE_TASK_INDEX"`, `type = "batch"`, tasks(3))
	c.RunJobs(file).Exits(0).Says("3 of 3 tasks succeeded")

	for _, member := range slices.Concat(c.Servers, c.Agents) {
		member.PowerOff()
		member.Start()
	}
	c.AwaitWhole()
	c.RunJobs(file).Exits(0)

	// Once the machine has run something new, it has dealt with all that it was told before.
	c.RunJobs(job(c, "probe", "true", `type = "batch"`)).Exits(0)
	equal(t, "the number of runs", len(sharedLines(c, "runs")), 3)
	equal(t, "the job's state", c.Job("sum").State, structs.JobSucceeded)
	equal(t, "the number of results in the logs", strings.Count(c.Twine("job", "logs", "sum").Stdout(), "result"), 3)

	c.Twine("job", "restart", "sum")
	equal(t, "the number of runs after a restart", len(sharedLines(c, "runs")), 6)
}
