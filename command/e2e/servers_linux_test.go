package e2e

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// checkTakesOrders checks that the job is as it was, and that a change still reaches the machines.
func (s snapshot) checkTakesOrders(t *testing.T) {
	t.Helper()

	s.checkUndisturbed(t)
	s.cluster.Twine("job", "stop", s.status.Name)
	equalLists(t, "the tasks' processes after a stop", s.cluster.TaskProcesses(), nil)
}

func TestWipedFounderIsToldHowToRejoin(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 1)
	before, founder, admin := spreadJob(t, c), c.Servers[0], c.Config

	founder.Kill()
	founder.Wipe()
	founder.Start().Says("founded a NEW cluster", "empty the dir", "-join")

	c.Config = founder.DataDir + "/admin.json"
	checkRefused(t, c.RunJobs(job(c, "astray", idle)), "empty the dir", "-join")
	equal(t, "the machines of the new cluster", c.Twine("machine", "list", "-json").Stdout(), "[]\n")

	c.Config = admin
	c.Twine("job", "status", "web").Says("1 running")

	founder.Stop()
	founder.Wipe()
	founder.Join, founder.TokenFile = []string{c.Servers[1].Address}, c.Servers[1].TokenFile
	founder.Start().Says("server is ready")
	c.AwaitWhole()

	// Its vote counts again.
	c.Servers[2].Kill()
	before.checkTakesOrders(t)
}

func TestServerRemove(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 1)
	before, leader := spreadJob(t, c), c.RootLeader()
	others := slices.DeleteFunc(slices.Clone(c.Servers), func(server *harness.Member) bool { return server == leader })
	dead, last := others[0], others[1]
	checkRefused(t, c.Command("server", "remove", "server9"), "server9")

	dead.Kill()
	c.Twine("server", "remove", dead.Name).Says("Removed")
	checkRefused(t, dead.Start(), "was removed", "empty its data dir")

	c.Twine("server", "remove", leader.Name)
	checkRefused(t, leader.Program, "was removed")

	c.Servers = []*harness.Member{last}
	c.AwaitWhole()
	checkRefused(t, c.Command("server", "remove", last.Name), "only server")

	dead.Wipe()
	dead.Join, dead.TokenFile = []string{last.Address}, c.Dir+"/server.token"
	c.Add(dead)
	c.AwaitWhole()
	before.checkTakesOrders(t)
}

func TestAllServersReturnOnNewAddresses(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 2)
	before := spreadJob(t, c)

	for _, server := range c.Servers {
		server.Kill()
		server.Address = harness.RandomAddress()
	}
	founder := c.Servers[0]
	founder.Start()
	for _, server := range c.Servers[1:] {
		server.Join = []string{founder.Address}
		server.Start()
	}

	// One agent is told, and the other must hear of it by gossip.
	told := c.Agents[0]
	told.Kill()
	told.Join = []string{founder.Address}
	told.Start()

	c.Dial(founder)
	c.AwaitWhole()
	c.Twine("events", "-type", "server.updated").Says(c.Servers[2].Address)
	before.checkTakesOrders(t)
}

func TestWithNoLeader(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 1)
	c.RunJobs(job(c, "web", `echo "I am $$"; `+idle, quickly, `restart { delay = "100ms" }`)).Exits(0)
	before := takeSnapshot(t, c, "web")

	// This read has the survivor catch up.
	c.Dial(c.Servers[2])
	c.Twine("job", "list")
	c.Twine("machine", "list")
	for _, server := range c.Servers[:2] {
		server.Kill()
	}

	c.Twine("job", "status", "web").Says("1 running", "leader")
	var machines []structs.MachineSummary
	c.Twine("machine", "list", "-json").Says("leader").Decode(&machines)
	equal(t, "the number of machines", len(machines), 1)

	began := time.Now()
	checkRefused(t, c.Command("job", "scale", "web", "2"), "leader")
	t.Logf("a write failed after %v", time.Since(began).Round(100*time.Millisecond))
	must(t, before.sameProcesses())

	// With no server at all, a task that dies is still restarted in place.
	c.Servers[2].Kill()
	checkRefused(t, c.Command("job", "list"), c.Servers[2].Address)
	before.processes[0].Signal(syscall.SIGKILL)
	c.Await("the task runs again", func() error {
		now := c.Tasks()
		return harness.Expect(len(now) == 1 && now[0] != before.processes[0], "the processes are %v", now)
	})

	for _, server := range c.Servers {
		server.Start()
	}
	c.AwaitJob("web", "has counted the restart", func(status structs.JobStatus) bool {
		return status.Tasks[0].Restarts == 1 && status.Tasks[0].PID == c.Tasks()[0].PID
	})
	c.Twine("job", "scale", "web", "2")
	equal(t, "the number of tasks' processes", len(c.Tasks()), 2)
}

func TestServerThatRunsTasks(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	both := c.AddServer("-run-tasks", "-cpu", "1", "-memory", "1GiB")
	c.Agents = append(c.Agents, both)
	before := spreadJob(t, c)

	for _, end := range []func(*harness.Program){(*harness.Program).Kill, (*harness.Program).Stop} {
		end(both.Program)
		must(t, before.sameProcesses())
		both.Start()
		c.AwaitWhole()
	}
	before.checkTakesOrders(t)
}
