package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// Tail holds all that it is given, since that has no end of line. The owner takes 310 MiB at one sign, and 490 of its 512 at the next.
const (
	growing = `grow() { until [ -e "$SHARED/$1" ]; do sleep 0.1; done; head -c $2 /dev/zero; echo $1 >> "$SHARED/grown"; }
		{ grow half 310M; grow all 180M; sleep 3600; } | tail`
	hoarding = `{ head -c 200M /dev/zero; echo held >> "$SHARED/held"; sleep 3600; } | tail`
)

// crowded returns a machine of 512 MiB, all of it reserved by the job "owner", on which the opportunistic job "guest" holds 200.
func crowded(t *testing.T) (c *harness.Cluster, server, agent *harness.Member) {
	harness.NeedRoot(t, "memory limits")
	c = harness.New(t)
	server, agent = c.AddServer(), c.AddAgent("-cpu", "8", "-memory", "512MiB")
	c.AwaitWhole()

	c.RunJobs(job(c, "owner", growing, "resources {\ncpu = 8\nmemory = \"512MiB\"\n}", quickly)).Exits(0)
	c.RunJobs(job(c, "guest", hoarding, once, "opportunistic = true", `resources { memory = "256MiB" }`), "-detach").Exits(0)
	c.Twine("job", "explain", "guest").Says("has no reclaim block", "add `reclaim {}`")
	setReclaim(c, offering)
	awaitLines(c, "held", 1)

	// The limit on all of the agent's cgroups stands for the machine's memory, with some to spare for its supervisor.
	limited := 0
	for _, dir := range agent.Supervisor().Cgroups() {
		for _, name := range []string{"memory.limit_in_bytes", "memory.max"} {
			if file := filepath.Join(dir, name); os.WriteFile(file, []byte("600M"), 0) == nil {
				limited++
			}
		}
	}
	equal(t, "the number of limits on the machine", limited, 1)
	return c, server, agent
}

const offering = `reclaim { observe = "0s" }`

func setReclaim(c *harness.Cluster, block string) {
	c.Twine("entitlement", "apply", c.WriteFile("default.hcl", "entitlement \"default\" {\n"+block+"\n}"))
}

func awaitLines(c *harness.Cluster, name string, count int) {
	c.Await(fmt.Sprintf("%s has %d lines", name, count), func() error {
		return harness.Expect(len(sharedLines(c, name)) >= count, "it has %q", sharedLines(c, name))
	})
}

func onlyProcess(t *testing.T, c *harness.Cluster, name string) harness.Process {
	return processOf(t, c, c.AwaitJob(name, "runs", func(status structs.JobStatus) bool { return status.Running == 1 }).Tasks[0])
}

// expectOnlyTheGuestWent also wants it to be waiting for another run, though it has no retry.
func expectOnlyTheGuestWent(t *testing.T, c *harness.Cluster, owner harness.Process, why string) {
	guest := c.AwaitJob("guest", "waits again", func(status structs.JobStatus) bool { return status.Placed == 0 })
	if exit := guest.Tasks[0].LastExit; guest.Pending != 1 || exit.Cause != structs.ExitEvicted || !strings.Contains(exit.Message, why) {
		t.Errorf("the guest is %+v after %+v", guest, exit)
	}
	c.Twine("events", "-job", "guest").Says("task.evicted", why)

	if task := c.Job("owner").Tasks[0]; !owner.Alive() || task.PID != owner.PID || task.LastExit != nil {
		t.Errorf("the owner is %+v after %+v", task, task.LastExit)
	}
}

func TestAnOwnerGrowsToItsLimitAndItsAgentEvictsTheNeighbourWithTheServersAway(t *testing.T) {
	t.Parallel()
	c, server, _ := crowded(t)
	owner, guest := onlyProcess(t, c, "owner"), onlyProcess(t, c, "guest")
	c.Twine("entitlement", "status", "default").Says("Offered", "reclaimed")

	server.Kill()
	c.WriteFile(filepath.Join(c.Shared, "half"), "")
	c.AwaitGone(guest)
	c.WriteFile(filepath.Join(c.Shared, "all"), "")
	awaitLines(c, "grown", 2)

	server.Start()
	c.AwaitWhole()
	expectOnlyTheGuestWent(t, c, owner, "the machine's other tasks need its memory")
	c.Await("the eviction is counted", func() error {
		return harness.Expect(server.Metrics()["twine_reclaim_evictions_total"] > 0, "it is not")
	})
}

func TestWithItsAgentHungTheKernelKillsTheOpportunisticNeighbourAndNotTheLargerOwner(t *testing.T) {
	t.Parallel()
	c, _, agent := crowded(t)
	owner, guest := onlyProcess(t, c, "owner"), onlyProcess(t, c, "guest")

	agent.Signal(syscall.SIGSTOP)
	c.WriteFile(filepath.Join(c.Shared, "half"), "")
	c.WriteFile(filepath.Join(c.Shared, "all"), "")
	awaitLines(c, "grown", 2)
	c.AwaitGone(guest)

	agent.Signal(syscall.SIGCONT)
	expectOnlyTheGuestWent(t, c, owner, "evicted by the kernel")
}

func TestASuspendedJobStandsStillThroughRestartsAndGoesOnWhereItWas(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 0)
	agent := c.AddAgent()
	c.AwaitWhole()

	const ticking = `trap 'echo stopped >> "$SHARED/end"; exit' TERM; while :; do echo >> "$SHARED/ticks" tick; sleep 0.05; done & wait`
	check := "check {\ncommand = [\"true\"]\ninterval = \"200ms\"\nrestart_after = \"1s\"\nstart_grace = \"1m\"\n}"
	c.RunJobs(job(c, "clock", ticking, tasks(1), check, quickly)).Exits(0)
	clock := onlyProcess(t, c, "clock")

	c.Twine("job", "suspend", "clock").Says("suspended, with 1 task")
	c.Twine("job", "status", "clock").Says("suspended", "1 running (0 healthy) (1 suspended)")
	c.Command("job", "exec", "clock", "--", "true").Exits(1).Says("is suspended")
	ticks := len(sharedLines(c, "ticks"))

	agent.Kill()
	agent.KillSupervisor()
	agent.Start()
	c.AwaitWhole()
	c.Throughout(3*time.Second, "the clock stands still", func() error {
		return harness.Expect(len(sharedLines(c, "ticks")) == ticks, "it has gone on from %d", ticks)
	})

	c.Twine("job", "resume", "clock").Says("resumed, with 1 task")
	awaitLines(c, "ticks", ticks+2)
	healthy := c.AwaitJob("clock", "is healthy", func(status structs.JobStatus) bool { return status.Healthy == 1 })
	equal(t, "the process", healthy.Tasks[0].PID, clock.PID)
	c.Twine("events", "-job", "clock").Says("job.suspended", "task.suspended", "job.resumed", "task.resumed")

	c.Twine("job", "suspend", "clock")
	c.Twine("job", "stop", "clock")
	equalLists(t, "what the task said at its end", sharedLines(c, "end"), []string{"stopped"})
}

func TestAnOpportunisticContainerIsSuspendedAndIsEvictedWhenTheOfferEnds(t *testing.T) {
	t.Parallel()
	d := startDock(t, 1)
	setReclaim(d.Cluster, offering)
	d.RunJobs(job(d.Cluster, "owner", idle, "resources { cpu = 0.5 }", quickly)).Exits(0)
	d.RunJobs(contained("guest", d.busybox, "sleep 3600", once, "opportunistic = true", tasks(1)), "-detach").Exits(0)
	d.AwaitJob("guest", "runs", func(status structs.JobStatus) bool { return status.Running == 1 })
	d.Twine("job", "exec", "guest", "--", "cat", "/proc/1/oom_score_adj").Says("1000")

	d.Twine("job", "suspend", "guest")
	setReclaim(d.Cluster, "")
	guest := d.AwaitJob("guest", "waits again", func(status structs.JobStatus) bool { return status.Placed == 0 && status.Pending == 1 })
	equal(t, "the cause", guest.Tasks[0].LastExit.Cause, structs.ExitEvicted)

	d.Twine("job", "resume", "guest")
	d.Twine("job", "status", "guest").Says("was evicted", "has no reclaim block")
}
