package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func TestLogsAreMergedAcrossMachines(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 3)
	c.RunJobs(job(c, "web", ticking, tasks(3), quickly)).Exits(0)
	for _, agent := range c.Agents {
		equal(t, "the number of tasks on "+agent.Name, len(agent.Tasks()), 1)
	}
	follower := c.Command("job", "logs", "web", "-follow")
	for _, task := range c.Job("web").Tasks {
		follower.Says(fmt.Sprintf("[%d] tick %[1]d %d 3\n", task.Index, task.PID))
	}

	// A stop ends the following, and keeps the logs.
	c.Twine("job", "stop", "web")
	followed := slices.Sorted(slices.Values(lines(follower.Exits(0).Stdout())))

	// Each server holds the streams of only some of the agents.
	for _, server := range c.Servers {
		c.Dial(server)
		read := slices.Sorted(slices.Values(lines(c.Twine("job", "logs", "web").Stdout())))
		equalLists(t, "the lines from "+server.Name, read, followed)
	}

	var merged []structs.LogLine
	c.Twine("job", "logs", "web", "-json").Decode(&merged)
	inOrder := slices.IsSortedFunc(merged, func(a, b structs.LogLine) int { return a.Time.Compare(b.Time) })
	equal(t, "the number of lines in JSON", len(merged), len(followed))
	equal(t, "whether they are in order of time", inOrder, true)

	all := lines(c.Twine("job", "logs", "web", "-index", "1").Stdout())
	equal(t, "the lines of task 1", len(all), strings.Count(follower.Stdout(), "[1] "))
	last := lines(c.Twine("job", "logs", "web", "-index", "1", "-tail", "2").Stdout())
	equalLists(t, "its last lines", last, all[len(all)-2:])
}

// ticksOf returns how many lines a ticking process has in the text, and fails if one is missing or repeated.
func ticksOf(t *testing.T, text string, pid int) int {
	t.Helper()

	count, prefix := 0, fmt.Sprintf("tick 0 %d ", pid)
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, prefix) {
			if count++; line != fmt.Sprintf("%s%d\n", prefix, count) {
				t.Fatalf("line %d of the process is %q in:\n%s", count, line, text)
			}
		}
	}
	return count
}

func TestFollowedLogsOutlastRestartsAndAMove(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 2)
	c.RunJobs(job(c, "web", ticking, quickly)).Exits(0)
	task := c.Job("web").Tasks[0]
	agent, server := c.Member(task.Machine), c.Servers[0]

	c.Dial(server, c.Servers[1])
	follower := c.Command("job", "logs", "web", "-follow")
	goesOn := func(after string) {
		t.Helper()
		target := ticksOf(t, follower.Stdout(), task.PID) + 4
		c.Await("the lines go on after "+after, func() error {
			return harness.Expect(ticksOf(t, follower.Stdout(), task.PID) >= target, "%v", follower)
		})
	}
	goesOn("the start")

	agent.Kill()
	agent.Start()
	goesOn("the agent's death")

	agent.KillSupervisor()
	goesOn("the supervisor's death")

	server.Kill()
	goesOn("the server's death")

	first := task.PID
	agent.PowerOff()
	task = c.AwaitJob("web", "has moved", func(status structs.JobStatus) bool {
		return allHealthy(status) && status.Tasks[0].Machine != agent.Name
	}).Tasks[0]
	goesOn("the move")
	ticksOf(t, follower.Stdout(), first)

	follower.Signal(syscall.SIGINT)
	follower.Wait()
}

func TestLogsOfThePreviousRun(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 2)
	c.RunJobs(job(c, "web", `echo "I am $$"; `+idle, quickly, `restart { delay = "100ms" }`)).Exits(0)
	checkRefused(t, c.Command("job", "logs", "web", "-previous"), "no previous run")

	for _, replace := range []func(structs.TaskStatus){
		func(task structs.TaskStatus) { processOf(t, c, task).Signal(syscall.SIGKILL) },
		func(structs.TaskStatus) { c.Twine("job", "restart", "web") },
	} {
		old := c.Job("web").Tasks[0]
		c.Command("job", "logs", "web", "-follow").Says(fmt.Sprintf("I am %d\n", old.PID)).Kill()

		replace(old)
		task := c.AwaitJob("web", "runs again", func(status structs.JobStatus) bool {
			return allHealthy(status) && status.Tasks[0].PID != old.PID
		}).Tasks[0]
		c.Command("job", "logs", "web", "-follow").Says(fmt.Sprintf("I am %d\n", task.PID)).Kill()

		equal(t, "the log", c.Twine("job", "logs", "web").Stdout(), fmt.Sprintf("I am %d\n", task.PID))
		previous := c.Twine("job", "logs", "web", "-previous").Stdout()
		equal(t, "the previous log", previous, fmt.Sprintf("I am %d\n", old.PID))
	}
}
