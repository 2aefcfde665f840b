package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// writing appends the run's fencing number to one file, again and again, from a child. The file's order needs no clock.
const writing = `while :; do echo $TWINE_FENCING_NUMBER >> $SHARED/writes; sleep 0.05; done & wait`

// lateWrites counts the writes that a run made after a later run's first.
func lateWrites(c *harness.Cluster) (late int) {
	greatest := ""
	for _, number := range sharedLines(c, "writes") {
		if number < greatest {
			late++
		}
		greatest = max(greatest, number)
	}
	return late
}

// awaitWriter waits until a run after the given one has written for a while, with the number that its status shows.
func awaitWriter(c *harness.Cluster, after structs.TaskStatus) structs.TaskStatus {
	task := c.AwaitJob("writer", "has a new run", func(now structs.JobStatus) bool {
		return allHealthy(now) && now.Tasks[0].FencingNumber > after.FencingNumber
	}).Tasks[0]

	c.Await("it has written", func() error {
		own := slices.DeleteFunc(sharedLines(c, "writes"), func(number string) bool { return number != task.FencingNumber })
		return harness.Expect(len(own) >= 20, "%d writes have the number %s", len(own), task.FencingNumber)
	})
	return task
}

// cutOffWriter starts the writer, and puts its machine on the losing side of a partition, with the leader.
func cutOffWriter(t *testing.T, fields ...string) (c *harness.Cluster, first structs.TaskStatus) {
	c = harness.NewSeparated(t)
	c.Grow(3, 2)
	c.RunJobs(job(c, "writer", writing, append(fields, tasks(1), quickly)...)).Exits(0)
	first = awaitWriter(c, structs.TaskStatus{})

	minority := []*harness.Member{c.Leader(), c.Member(first.Machine)}
	majority := func(members []*harness.Member) []*harness.Member {
		return slices.DeleteFunc(slices.Clone(members), func(m *harness.Member) bool { return slices.Contains(minority, m) })
	}
	for _, member := range minority {
		member.CutOff(slices.Concat(majority(c.Servers), majority(c.Agents))...)
	}
	c.Dial(majority(c.Servers)...)
	return c, first
}

// The lease is longer than a new leader waits before it declares a machine down, so it alone holds the replacement.
func TestTwoRunsOfALeasedTaskNeverOverlapInAPartition(t *testing.T) {
	t.Parallel()
	c, first := cutOffWriter(t, `lease = "30s"`)

	c.AwaitJob("writer", "waits for the lease", func(now structs.JobStatus) bool { return strings.Contains(now.BlockedBy, "lease") })
	c.Twine("job", "status", "writer").Says("it may run on " + first.Machine + " until its lease ends")

	second := awaitWriter(c, first)
	equal(t, "whether it has moved", second.Machine != first.Machine, true)
	equal(t, "the processes on the machine that is cut off", len(c.Member(first.Machine).TaskProcesses()), 0)
	equal(t, "the ends of leases", len(c.Events(structs.EventQuery{Type: "task.lease_ended"})), 1)

	c.Reconnect()
	c.AwaitWhole()
	c.Throughout(3*time.Second, "the old machine starts nothing", func() error {
		return harness.Expect(len(c.Member(first.Machine).Tasks()) == 0, "it runs the task")
	})
	t.Logf("%d writes", len(sharedLines(c, "writes")))
	equal(t, "the late writes", lateWrites(c), 0)
}

func TestTwoRunsOfATaskWithNoLeaseOverlapInAPartition(t *testing.T) {
	t.Parallel()
	c, first := cutOffWriter(t)

	awaitWriter(c, first)
	t.Logf("%d of %d writes are late", lateWrites(c), len(sharedLines(c, "writes")))
	equal(t, "whether there are late writes", lateWrites(c) > 0, true)
}

func TestALeasedTaskOutlivesAnElectionAndItsAgentButNotItsSupervisorOrAllServers(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 1)
	c.RunJobs(job(c, "writer", writing, tasks(1), quickly, `lease = "15s"`)).Exits(0)
	first, before, agent := awaitWriter(c, structs.TaskStatus{}), takeSnapshot(t, c, "writer"), c.Agents[0]

	leader := c.Leader()
	leader.Kill()
	agent.Stop()
	agent.Start()
	c.Throughout(18*time.Second, "the run goes on", before.sameProcesses)
	leader.Start()
	c.AwaitWhole()

	// With the agent gone too, nothing of Twine's is left to do the killing.
	processes := agent.TaskProcesses()
	agent.Kill()
	agent.Supervisor().Signal(syscall.SIGKILL)
	c.AwaitGone(processes...)
	agent.Start()
	second := awaitWriter(c, first)
	equal(t, "the cause of the first run's end", second.LastExit.Cause, structs.ExitLeaseLost)

	processes = agent.TaskProcesses()
	for _, server := range c.Servers {
		server.Kill()
	}
	c.AwaitGone(processes...)
	for _, server := range c.Servers {
		server.Start()
	}
	third := awaitWriter(c, second)
	equal(t, "how the second run ended", third.LastExit.Message, "was killed, since its lease of 15s ran out")
	equal(t, "the late writes", lateWrites(c), 0)
}
