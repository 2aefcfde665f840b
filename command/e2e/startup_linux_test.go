package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func TestWrongTokens(t *testing.T) {
	t.Parallel()
	c, foreign := harness.Start(t, 1, 0), harness.Start(t, 1, 0)
	token := strings.TrimSpace(c.ReadFile("agent.token"))
	agent := c.NewAgent("agent1")
	everyone := c.Processes()

	for _, wrong := range []struct{ text, phrase string }{
		{"letmein", "not a join token"},
		{token[:len(token)-10], "cut short"},
		{c.ReadFile("server.token"), "agent.token"},
		{foreign.ReadFile("agent.token"), "another cluster"},
	} {
		agent.TokenFile = c.WriteFile("wrong.token", wrong.text)
		checkRefused(t, agent.Start(), wrong.phrase)
	}

	server := c.NewServer("server2")
	server.TokenFile = c.WriteFile("wrong.token", token)
	checkRefused(t, server.Start(), "server.token")
	server.TokenFile = c.WriteFile("wrong.token", foreign.ReadFile("server.token"))
	checkRefused(t, server.Start(), "another cluster")

	c.Await("the refused members have left nothing running", func() error {
		now := c.Processes()
		return harness.Expect(len(now) == len(everyone), "there are %v, and were %v", now, everyone)
	})

	// The failed starts cost nothing, and a token that has passed through Windows is still the token.
	agent.TokenFile = c.WriteFile("windows.token", "\ufeff"+token+"\r\n")
	server.TokenFile = filepath.Join(c.Dir, "server.token")
	c.Add(agent)
	c.Add(server)
	c.AwaitWhole()
}

func TestWrongCredentialsOfTheCLI(t *testing.T) {
	t.Parallel()
	c, foreign := harness.Start(t, 1, 0), harness.Start(t, 1, 0)
	config, err := api.LoadConfig(c.Config)
	must(t, err)
	admin := c.ReadFile(c.Config)

	for _, token := range []string{"letmein", strings.TrimSpace(c.ReadFile("server.token"))} {
		c.WriteFile(c.Config, strings.Replace(admin, config.Token, token, 1))
		checkRefused(t, c.Command("job", "list"), "token")
	}

	foreign.Dial(c.Servers[0])
	checkRefused(t, foreign.Command("job", "list"), "that cluster's own admin.json")
}

func TestTakenPort(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	server := c.NewServer("server1")

	for _, port := range []int{structs.APIPort, structs.PeerPort, structs.GossipPort} {
		squatter, err := net.Listen("tcp", fmt.Sprintf("%s:%d", server.Address, port))
		must(t, err)
		checkRefused(t, server.Start(), fmt.Sprintf("port %d", port), "already in use", "-bind")
		must(t, squatter.Close())
	}
	c.Add(server).Says("founded a NEW cluster")

	agent := c.NewAgent("agent1")
	agent.Address = server.Address
	checkRefused(t, agent.Start(), "port 7648", "already in use")
}

func TestDataDirThatCannotBeUsed(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	before := spreadJob(t, c)
	server, agent := c.Servers[0], c.Agents[0]

	twins := map[*harness.Member]*harness.Member{server: c.NewServer("twin"), agent: c.NewAgent("twin")}
	for holder, second := range twins {
		second.DataDir = holder.DataDir
		checkRefused(t, second.Start(), "is locked", fmt.Sprintf("pid %d", holder.PID))
	}

	squatter := c.NewAgent("squatter")
	c.WriteFile(filepath.Join(squatter.DataDir, "thesis.tex"), "years of work")
	checkRefused(t, squatter.Start(), "thesis.tex", "not a Twine data dir")
	entries, err := os.ReadDir(squatter.DataDir)
	must(t, err)
	equal(t, "the number of files in a foreign directory", len(entries), 1)

	server.Stop()
	squatter.DataDir = server.DataDir
	checkRefused(t, squatter.Start(), "belongs to a server")

	// A restart with the same flags works, also with the token gone.
	must(t, os.Remove(agent.TokenFile))
	agent.Stop()
	server.Start()
	agent.Start()
	c.AwaitWhole()
	before.checkUndisturbed(t)
}

func TestClonedAgentIsRefused(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	original, clone := c.Agents[0], c.NewAgent("clone")

	// An image is taken of a machine that has joined.
	original.PowerOff()
	must(t, exec.Command("cp", "-a", original.DataDir, clone.DataDir).Run())
	original.Start()
	c.AwaitWhole()
	before := spreadJob(t, c)

	clone.Start().Says("clone at "+clone.Address, "agent1 at "+original.Address, "cloned")
	equal(t, "the machine's address", c.AwaitMachine(original, structs.MachineReady).Address, original.Address)
	equalLists(t, "the clone's tasks", clone.Tasks(), nil)

	clone.PowerOff()
	clone.Wipe()
	c.Add(clone)
	c.AwaitWhole()
	before.checkUndisturbed(t)
}

func TestServerWithAFullDisk(t *testing.T) {
	t.Parallel()
	harness.NeedRoot(t, "mount a small file system")
	c := harness.New(t)
	server := c.NewServer("server1")
	disk := server.MountDisk(16)

	disk.Fill()
	checkRefused(t, server.Start(), "is full", "free some space")
	disk.Free()
	c.Add(server)
	c.Grow(0, 1)
	before := spreadJob(t, c)

	// The log's file has some room of its own left, which this job is too large for.
	disk.Fill()
	large := job(c, "large", "true #"+strings.Repeat("x", 100_000), `type = "batch"`)
	write := c.RunJobs(large)
	checkRefused(t, server.Program, "is full", "free some space")
	write.Exits(1)
	must(t, before.sameProcesses())

	disk.Free()
	server.Start()
	c.AwaitWhole()
	before.checkUndisturbed(t)
	c.RunJobs(large).Exits(0)
}

func TestAgentWithAFullDisk(t *testing.T) {
	t.Parallel()
	harness.NeedRoot(t, "mount a small file system")
	c := harness.Start(t, 1, 0)
	agent := c.NewAgent("agent1")
	disk := agent.MountDisk(16)

	disk.Fill()
	checkRefused(t, agent.Start(), "is full", "free some space")
	disk.Free()
	c.Add(agent)

	// It writes far more than a pipe holds, once told to.
	script := `until [ -e $SHARED/go ]; do sleep 0.1; done; seq 100000; echo done > $SHARED/written; ` + ticking
	c.RunJobs(job(c, "web", script, quickly) + job(c, "spare", idle, quickly)).Exits(0)
	task, spare, before := c.Job("web").Tasks[0], processOf(t, c, c.Job("spare").Tasks[0]), agent.Tasks()

	disk.Fill()
	c.WriteFile(c.Shared+"/go", "")
	c.Await("the task is past its writing", func() error {
		return harness.Expect(len(sharedLines(c, "written")) == 1, "it is blocked")
	})
	late := c.RunJobs(job(c, "late", idle, quickly)).Says("is full")
	agent.Says("is full")
	c.Twine("job", "status", "late").Says("is full")
	equalLists(t, "the tasks' processes", agent.Tasks(), before)

	// Stopping a task may be the very way to make room.
	c.Twine("job", "stop", "spare")
	equal(t, "whether the stopped task is alive", spare.Alive(), false)

	disk.Free()
	late.Exits(0)
	c.Command("job", "logs", "web", "-follow", "-tail", "0").Says(fmt.Sprintf("tick 0 %d", task.PID))
	equal(t, "the first task's pid", c.Job("web").Tasks[0].PID, task.PID)
}
