package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// spreadJob runs job "web" with one task on each agent.
func spreadJob(t *testing.T, c *harness.Cluster, fields ...string) snapshot {
	t.Helper()

	if len(fields) == 0 {
		fields = []string{tasks(len(c.Agents))}
	}
	c.RunJobs(job(c, "web", idle, append(fields, quickly)...)).Exits(0)
	for _, agent := range c.Agents {
		equal(t, "the number of tasks on "+agent.Name, len(agent.Tasks()), 1)
	}
	return takeSnapshot(t, c, "web")
}

// awaitReplaced loses a machine, waits until every task runs without it, and checks that only its own have moved.
func awaitReplaced(t *testing.T, before snapshot, lost *harness.Member, lose func()) structs.JobStatus {
	t.Helper()

	c, began := before.cluster, time.Now()
	lose()
	status := c.AwaitJob("web", "runs without "+lost.Name, func(status structs.JobStatus) bool {
		return allHealthy(status) &&
			!slices.ContainsFunc(status.Tasks, func(task structs.TaskStatus) bool { return task.Machine == lost.Name })
	})
	t.Logf("the task of %s ran elsewhere after %v", lost.Name, time.Since(began).Round(100*time.Millisecond))

	for i, task := range status.Tasks {
		processOf(t, c, task)
		if was := before.status.Tasks[i]; was.Machine != lost.Name {
			equal(t, "the pid of a task on a sound machine", task.PID, was.PID)
		}
	}
	c.AwaitMachine(lost, structs.MachineDown)
	return status
}

// checkReturnsEmpty checks that a machine comes back with no task, and that the replacements stay.
func checkReturnsEmpty(t *testing.T, c *harness.Cluster, returned *harness.Member, replaced structs.JobStatus) {
	t.Helper()

	c.AwaitMachine(returned, structs.MachineReady)
	c.AwaitGone(returned.TaskProcesses()...)

	// Once the machine has run something new, it has dealt with all that it was told before.
	c.RunJobs(job(c, "probe", idle, `require = ["name == '`+returned.Name+`'"]`, tasks(1), quickly)).Exits(0)
	c.Twine("job", "delete", "probe")
	equalLists(t, "the processes on "+returned.Name, returned.TaskProcesses(), nil)

	for i, task := range c.Job("web").Tasks {
		equal(t, "a task's pid", processOf(t, c, task).PID, replaced.Tasks[i].PID)
	}
}

func TestDeadMachinesTasksRunElsewhere(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 3)
	c.RunJobs(job(c, "web", `echo "$TWINE_MACHINE" >> $SHARED/starts; `+idle, tasks(3), quickly)).Exits(0)
	before, victim := takeSnapshot(t, c, "web"), c.Agents[0]

	// A machine gets longer until its first heartbeat, and the time that is logged is to be the usual one.
	c.Throughout(pastEveryTimeout/5, "the tasks stay", before.sameProcesses)
	replaced := awaitReplaced(t, before, victim, victim.PowerOff)
	c.Twine("machine", "list").Says("down")
	c.Twine("events", "-machine", victim.Name).Says("machine.down", "task.lost")

	// It must not revive the task that has moved, not even for a moment.
	victim.Start()
	checkReturnsEmpty(t, c, victim, replaced)
	equal(t, "the number of starts", len(sharedLines(c, "starts")), 4)
}

func TestHungMachineStopsItsStaleTasks(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 3)
	before, victim := spreadJob(t, c), c.Agents[0]
	stale := victim.Tasks()

	replaced := awaitReplaced(t, before, victim, victim.Freeze)
	equalLists(t, "the hung machine's tasks", victim.Tasks(), stale)

	victim.Thaw()
	checkReturnsEmpty(t, c, victim, replaced)
}

func TestPartitionedMachineStopsItsStaleTasks(t *testing.T) {
	t.Parallel()
	c := harness.NewSeparated(t)
	c.Grow(1, 3)
	before, victim := spreadJob(t, c), c.Agents[0]
	stale := victim.Tasks()

	replaced := awaitReplaced(t, before, victim, func() { victim.CutOff(slices.Concat(c.Servers, c.Agents[1:])...) })
	equalLists(t, "the tasks of the machine that is cut off", victim.Tasks(), stale)

	c.Reconnect()
	checkReturnsEmpty(t, c, victim, replaced)
}

func TestMachineThatReturnsInTimeKeepsItsTasks(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 2)
	before, victim := spreadJob(t, c, "count = 2", `resources { memory = "600MiB" }`), c.Agents[0]

	victim.Freeze()
	c.AwaitMachine(victim, structs.MachineDown)
	c.AwaitJob("web", "is blocked", func(status structs.JobStatus) bool { return status.BlockedBy != "" })
	c.Twine("job", "status", "web").Says("unknown", "machine agent1 is down", "no other machine has room")

	victim.Thaw()
	c.AwaitMachine(victim, structs.MachineReady)
	before.checkUndisturbed(t)
	checkNoEvents(t, c, "task.lost", "task.stopping", "task.stopped")
}

func TestAgentThatSaysGoodbyeKeepsItsTasks(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 2)
	before, agent := spreadJob(t, c), c.Agents[0]

	agent.Stop()
	c.Throughout(pastEveryTimeout, "the tasks stay", before.sameProcesses)
	checkNoEvents(t, c, "machine.down")

	agent.Start()
	c.AwaitWhole()
	before.checkUndisturbed(t)
}

// An upgrade restarts agents and servers together.
func TestGoodbyeOutlastsAnElection(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	for range 3 {
		c.Agents = append(c.Agents, c.AddServer("-run-tasks", "-cpu", "1", "-memory", "1GiB"))
	}
	c.AddAgent()
	c.AwaitWhole()
	before, agent, leader := spreadJob(t, c), c.Agents[3], c.Leader()

	agent.Stop()
	leader.Stop()
	c.Throughout(pastEveryTimeout, "the tasks stay", before.sameProcesses)
	checkNoEvents(t, c, "machine.down")

	agent.Start()
	leader.Start()
	c.AwaitWhole()
	before.checkUndisturbed(t)

	// A goodbye covers one absence.
	c.Throughout(pastEveryTimeout/4, "the tasks stay", before.sameProcesses)
	awaitReplaced(t, before, agent, func() {
		agent.PowerOff()
		leader = c.Leader()
		leader.Stop()
		leader.Start()
	})
}

func TestExitWhileTheAgentIsAwayKeepsItsCode(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	script := `until [ -e $SHARED/go ]; do sleep 0.1; done; echo "last words"; exit 7`
	c.RunJobs(job(c, "errand", script, `type = "batch"`, "retries = 0"), "-detach").Exits(0)
	task := c.AwaitJob("errand", "runs", func(status structs.JobStatus) bool { return status.Running == 1 }).Tasks[0]
	process := processOf(t, c, task)

	c.Agents[0].Kill()
	c.WriteFile(c.Shared+"/go", "")
	c.AwaitGone(process)

	c.Agents[0].Start()
	c.AwaitJob("errand", "has failed", func(now structs.JobStatus) bool { return now.State == structs.JobFailed })
	c.Twine("job", "status", "errand").Says("exited with code 7", "| last words")
}

func TestServerThatIsCutOffShedsItsAgents(t *testing.T) {
	t.Parallel()
	c := harness.NewSeparated(t)
	c.Grow(3, 0)
	victim := c.Leader()
	others := slices.DeleteFunc(slices.Clone(c.Servers), func(server *harness.Member) bool { return server == victim })

	// The agents can reach only the victim at first, so it holds all their streams.
	for _, name := range []string{"agent1", "agent2"} {
		agent := c.NewAgent(name)
		agent.Join = []string{victim.Address}
		agent.CutOff(others...)
		c.Add(agent).Says("server=" + victim.Name)
	}
	c.AwaitWhole()
	before := spreadJob(t, c)
	c.Reconnect()

	victim.CutOff(others...)
	for _, agent := range c.Agents {
		c.Await(agent.Name+" has moved its stream", func() error {
			return harness.Expect(strings.Contains(agent.Output(), "server="+others[0].Name) ||
				strings.Contains(agent.Output(), "server="+others[1].Name), "its log is %s", agent.Output())
		})
	}
	c.Throughout(pastEveryTimeout, "the tasks stay", before.sameProcesses)
	before.checkUndisturbed(t)

	// The CLI can still reach the victim, and the machines still take orders.
	c.Dial(victim)
	c.Twine("job", "scale", "web", "4")
	equal(t, "the number of tasks' processes", len(c.Tasks()), 4)

	c.Reconnect()
	c.AwaitWhole()
	checkNoEvents(t, c, "machine.down", "task.lost")
}

func TestADryRunNamesTheMachinesOfAMassLossAndGivesUpOnNone(t *testing.T) {
	t.Parallel()

	c := harness.New(t)
	server := c.AddServer("-allow-simulated")
	c.AwaitWhole()
	fleet := c.Command("sim", "fleet", "-join", server.Address, "-token-file", "agent.token", "-machines", "6", "-cpu", "1")
	c.RunJobs(job(c, "web", idle, "count = 6", "resources { cpu = 1 }", quickly)).Exits(0)
	c.Twine("operator", "resume", "-dry-run").Says("Nothing was paused")

	fleet.Kill()
	c.Await("all six machines are waited for", func() error {
		var foreseen structs.ResumeClusterResponse
		c.Twine("operator", "resume", "-dry-run", "-json").Decode(&foreseen)
		return harness.Expect(len(foreseen.Machines) == 6, "%q are", foreseen.Machines)
	})
	c.Twine("operator", "resume", "-dry-run").Says("would give up on 6 machines", c.Job("web").Tasks[0].Machine)

	c.Twine("operator", "resume").Says("Gave up on 6 machines")
	c.Twine("operator", "resume", "-dry-run").Says("Nothing was paused")
}
