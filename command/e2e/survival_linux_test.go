package e2e

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// site is three servers and three agents that run the manual's nginx.
type site struct {
	snapshot

	// everyProcess is the masters and their workers.
	everyProcess []harness.Process
	// reopenings counts the times that each nginx has been made to log.
	reopenings int
}

func startSite(t *testing.T) *site {
	t.Helper()
	harness.NeedProgram(t, "nginx", "nginx")

	c := harness.Start(t, 3, 3)
	c.Twine("job", "run", example(t, "nginx.hcl"), "-var", "count=3").Says("3 of 3 tasks healthy")

	s := &site{snapshot: takeSnapshot(t, c, "nginx"), everyProcess: c.TaskProcesses()}
	for _, agent := range c.Agents {
		equal(t, "the number of masters on "+agent.Name, len(agent.Tasks()), 1)
		equal(t, "the number of masters and workers on "+agent.Name, len(agent.TaskProcesses()), 2)
	}
	return s
}

// serving needs no server and no agent.
func (s *site) serving() error {
	if now := s.cluster.TaskProcesses(); !slices.Equal(now, s.everyProcess) {
		return fmt.Errorf("nginx's processes are %v, and were %v", now, s.everyProcess)
	}

	client := http.Client{Timeout: harness.Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	for _, task := range s.status.Tasks {
		response, err := client.Get(fmt.Sprintf("http://%s:%d/", task.Address, task.Ports["http"]))
		if err != nil {
			return err
		}
		body, err := io.ReadAll(response.Body)
		_ = response.Body.Close()

		if want := fmt.Sprintf("Hello from nginx on port %d\n", task.Ports["http"]); string(body) != want {
			return fmt.Errorf("task %d answered %q (%w), want %q", task.Index, body, err, want)
		}
	}
	return nil
}

// makeLog has each master write one more line, as it does when told to reopen its logs. Two
// signals may count as one, so checkLogs must come between two calls.
func (s *site) makeLog() {
	for _, master := range s.processes {
		master.Signal(syscall.SIGUSR1)
	}
	s.reopenings++
}

// checkLogs waits until `job logs` has each line that makeLog has caused, once.
func (s *site) checkLogs(t *testing.T) {
	t.Helper()

	s.cluster.Await("the logs have gone on", func() error {
		logs := s.cluster.Command("job", "logs", "nginx")
		if logs.Wait() != 0 {
			return fmt.Errorf("%v", logs)
		}
		for _, master := range s.processes {
			line := fmt.Sprintf(" %d#%[1]d: reopening logs", master.PID)
			if count := strings.Count(logs.Stdout(), line); count != s.reopenings {
				return fmt.Errorf("%q is there %d times, want %d, in %v", line, count, s.reopenings, logs)
			}
		}
		return nil
	})
}

// survive checks the site both while a part is away and once it is back.
func (s *site) survive(t *testing.T, fault string, strike, mend func()) {
	t.Helper()
	t.Log(fault)

	strike()
	must(t, s.serving())
	s.makeLog()

	mend()
	s.cluster.AwaitWhole()
	s.checkLogs(t)
	s.makeLog()
	s.checkLogs(t)

	must(t, s.serving())
	s.checkUndisturbed(t)
}

// finish checks that nothing was ever thought to be lost, and that a stop ends every process.
func (s *site) finish(t *testing.T) {
	t.Helper()

	c := s.cluster
	checkNoEvents(t, c, "machine.down", "task.lost", "task.failed", "task.stopping", "task.stopped")
	starts := c.Events(structs.EventQuery{Entitlement: "default", Job: "nginx", Type: "task.started"})
	equal(t, "the number of starts", len(starts), 3)

	c.Twine("job", "stop", "nginx").Says("stopped")
	equal(t, "whether a master or worker is left", harness.AnyAlive(s.everyProcess), false)
	equalLists(t, "the tasks' processes", c.TaskProcesses(), nil)
	equal(t, "the job's state", c.Job("nginx").State, structs.JobStopped)
}

func TestTasksSurviveTheDeathOfEachPart(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	c := s.cluster

	leader := c.Leader()
	s.survive(t, "the leader is killed", func() {
		leader.Kill()
		c.Await("another server leads", func() error { return harness.Expect(c.Leader() != leader, "none does") })
		s.makeLog()
		s.checkLogs(t)
	}, func() { leader.Start() })

	agent := c.Agents[0]
	supervisor := agent.Supervisor()
	s.survive(t, "an agent is killed", agent.Kill, func() { agent.Start() })
	equal(t, "the supervisor", agent.Supervisor(), supervisor)

	other := c.Agents[1]
	s.survive(t, "a supervisor is killed", other.KillSupervisor, func() { other.Supervisor() })

	s.survive(t, "all servers are killed", func() {
		for _, server := range c.Servers {
			server.Kill()
		}
		c.Throughout(pastEveryTimeout/4, "nginx serves", s.serving)
	}, func() {
		for _, server := range c.Servers {
			server.Start()
		}
	})

	c.Throughout(pastEveryTimeout, "nginx serves", s.serving)
	s.finish(t)
}

func TestHungLeaderRestartsNothing(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	c := s.cluster

	// The CLI starts with the server that last answered, which is to be the one that hangs.
	leader := c.Leader()
	c.Dial(leader)
	c.Twine("job", "list")
	c.Job("nginx")

	s.survive(t, "the leader is stopped", func() {
		leader.Signal(syscall.SIGSTOP)
		until := time.Now().Add(30 * time.Second)

		c.Twine("job", "status", "nginx").Says("3 running (3 healthy)")
		c.RunJobs(job(c, "errand", "echo done", `type = "batch"`)).Exits(0)
		c.Twine("job", "delete", "errand")
		s.makeLog()
		s.checkLogs(t)

		c.Throughout(time.Until(until), "nginx serves", s.serving)
	}, func() { leader.Signal(syscall.SIGCONT) })

	// The old leader wakes with nothing but stale news of every machine.
	c.Throughout(pastEveryTimeout/4, "nginx serves", s.serving)
	s.finish(t)
}
