package e2e

import (
	"context"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api/taskcontrol"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// chooser serves a controller that approves every stop, and gives the task with each index that action. It returns the job's block.
func chooser(t *testing.T, c *harness.Cluster, actions ...structs.MaintenanceAction) string {
	key := strings.TrimSpace(c.Twine("operator", "control-key").Stdout())
	handler, err := taskcontrol.Handler(taskcontrol.Config{Keys: key},
		func(_ context.Context, request taskcontrol.Request) (answer taskcontrol.Answer, _ error) {
			for _, operation := range request.Request {
				answer.Ack = append(answer.Ack, operation.ID)
			}
			for _, notice := range request.AdvanceNotices {
				for _, task := range notice.Tasks {
					answer.Notices = append(answer.Notices, taskcontrol.Choice{ID: notice.ID, Task: task, Action: actions[task]})
				}
			}
			return answer, nil
		})
	must(t, err)

	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return `task_control { url = "` + server.URL + `" }`
}

func awaitWindow(c *harness.Cluster, state structs.WindowState) {
	c.Await("the window is "+string(state), func() error {
		var windows []structs.Window
		c.Twine("maintenance", "list", "-json").Decode(&windows)
		return harness.Expect(len(windows) == 1 && windows[0].State == state, "it is %+v", windows)
	})
}

func TestTasksMoveStopAndStayThroughALossOfNetwork(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 0)
	server, old := c.Servers[0], c.AddAgent("-topology", "rack=r7")

	c.RunJobs(job(c, "db", idle, quickly, tasks(3), chooser(t, c, taskcontrol.Move, taskcontrol.Stop, taskcontrol.Stay))).Exits(0)
	c.RunJobs(job(c, "web", idle, quickly)).Exits(0)
	before, spare := c.Job("db").Tasks, c.AddAgent()
	stopping, staying := processOf(t, c, before[1]), processOf(t, c, before[2])

	schedule := []string{"maintenance", "schedule", "-topology", "rack=r7", "-duration", "1h", "-loses", "network", "-reason", "new switch"}
	c.Twine(append(schedule, "-start", "24h")...).Says("Scheduled mw-1", "on 1 machine")
	c.AwaitJob("db", "has chosen", func(now structs.JobStatus) bool {
		return now.Tasks[2].Maintenance != nil && now.Tasks[2].Maintenance.Chosen
	})
	c.Twine("job", "status", "db").Says("mw-1 takes the network in 23h, for 1h; action: stay, by its controller")
	c.Twine("machine", "status", old.Name).Says("ready", "mw-1 takes the network", "new switch", "MAINTENANCE")
	c.Command(append(schedule, "-start", "25h")...).Exits(1).Says("has maintenance mw-1")
	c.Twine("maintenance", "cancel", "mw-1").Says("Cancelled mw-1")

	c.Twine(append(schedule, "-start", "15s")...)
	c.AwaitMachine(old, structs.MachineCordoned)
	c.Twine("machine", "undrain", old.Name).Says("something else keeps machine " + old.Name + " out of service")
	c.AwaitGone(stopping)
	awaitWindow(c, structs.WindowActive)
	old.Freeze()
	c.AwaitMachine(old, structs.MachineDown)

	server.Stop()
	server.Start()
	c.Throughout(3*time.Second, "each task is where it chose to be", func() error {
		now := c.Job("db").Tasks
		return harness.Expect(slices.Equal([]string{now[0].Machine, now[1].Machine, now[2].Machine}, []string{spare.Name, old.Name, old.Name}),
			"they are %+v", now)
	})
	c.Twine("job", "status", "db").Says("has stopped for maintenance mw-2", "is down for maintenance, and the task is not replaced")
	equal(t, "the machine of the job with no controller", c.Job("web").Tasks[0].Machine, spare.Name)

	c.Twine("maintenance", "cancel", "mw-2").Says("Ended mw-2")
	old.Thaw()
	c.AwaitMachine(old, structs.MachineReady)
	after := c.AwaitJob("db", "is healthy", allHealthy).Tasks
	equal(t, "the machine of the task that stopped", after[1].Machine, old.Name)
	equal(t, "the process of the task that stayed", after[2].PID, staying.PID)
	checkNoEvents(t, c, "task.forced", "task.lost")
}

func TestALossOfPowerStopsWhatIsLeftAndTheMachineReturnsByItself(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	agent := c.Agents[0]

	c.RunJobs(job(c, "db", idle, quickly, chooser(t, c, taskcontrol.Stay)) + job(c, "web", idle, quickly, tasks(2))).Exits(0)
	c.RunJobs(job(c, "monitor", idle, quickly, `type = "system"`, `scope = "fleet"`)).Exits(0)
	processes := agent.Tasks()

	c.Twine("maintenance", "schedule", agent.Name, "-start", "8s", "-duration", "15s", "-loses", "power")
	c.AwaitJob("web", "waits for room", func(now structs.JobStatus) bool {
		return strings.Contains(now.BlockedBy, "no other machine has room")
	})
	c.AwaitMachine(agent, structs.MachineCordoned)
	equal(t, "whether a process is left", harness.AnyAlive(processes), false)
	equal(t, "the forced stops", len(c.Events(structs.EventQuery{Type: "task.forced"})), len(processes))

	agent.PowerOff()
	awaitWindow(c, structs.WindowReturning)
	agent.Start()
	for _, name := range []string{"db", "web", "monitor"} {
		c.AwaitJob(name, "is healthy", allHealthy)
	}
	c.AwaitMachine(agent, structs.MachineReady)
}

func TestAHealthScriptDrainsOneMachineAndCannotEmptyTheFleet(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 0)
	broken := filepath.Join(c.Shared, "broken")
	script := c.WriteFile(filepath.Join(c.Dir, "check"), "#!/bin/sh\ntest -e "+broken+" || exit 0\necho DIMM 3 has errors\nexit 2\n")
	must(t, os.Chmod(script, 0o700))

	for range 2 {
		c.AddAgent("-health-script", script, "-health-interval", "200ms")
	}
	c.RunJobs(job(c, "web", idle, quickly, tasks(2))).Exits(0)

	c.WriteFile(broken, "")
	c.Await("one machine is drained, and the other only warned of", func() error {
		var machines []structs.MachineSummary
		c.Twine("machine", "list", "-json").Decode(&machines)
		return harness.Expect(machines[0].Drained != machines[1].Drained && len(machines[0].Faults)+len(machines[1].Faults) == 2, "%+v", machines)
	})
	c.AwaitJob("web", "is healthy", allHealthy)
	c.Twine("machine", "list").Says("exit status 2: DIMM 3 has errors", "it stays in service")

	must(t, os.Remove(broken))
	for _, agent := range c.Agents {
		c.AwaitMachine(agent, structs.MachineReady)
	}
	checkNoEvents(t, c, "task.forced")
}

func TestAFullOrReadOnlyDiskTakesAMachineOutOfServiceUntilItIsMended(t *testing.T) {
	t.Parallel()
	harness.NeedRoot(t, "mount a small file system")
	c := harness.Start(t, 1, 0)
	agent := c.NewAgent("small", "-health-interval", "200ms", "-health-min-disk", "1MiB")
	disk := agent.MountDisk(16)
	c.AwaitMachine(c.Add(agent), structs.MachineReady)
	c.RunJobs(job(c, "web", idle, quickly)).Exits(0)
	task, spare := processOf(t, c, c.Job("web").Tasks[0]), c.AddAgent()

	disk.Fill()
	equal(t, "the reason", c.AwaitMachine(agent, structs.MachineCordoned).Unavailable.Reason(), "the disk of its data dir is full")
	disk.Free()
	c.AwaitMachine(agent, structs.MachineReady)

	equal(t, "whether the task lives", task.Alive(), true)

	mend := disk.MakeReadOnly()
	status := c.AwaitMachine(agent, structs.MachineCordoned)
	equalLists(t, "the faults", status.Faults, []structs.Fault{{Check: "disk", Reason: "the disk of its data dir is read-only", Drain: true}})
	c.AwaitGone(task)
	equal(t, "the task's machine", c.AwaitJob("web", "is healthy", allHealthy).Tasks[0].Machine, spare.Name)
	mend()
	c.AwaitMachine(agent, structs.MachineReady)
}

// The clock of the machine is not the test's to change, so the limit is one that the network's delay alone passes.
func TestAnAgentComparesItsClockWithItsServers(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	strict := c.NewAgent("strict", "-health-interval", "200ms", "-health-max-skew", "1ns")
	strict.Start()
	equal(t, "the check", c.AwaitMachine(strict, structs.MachineCordoned).Faults[0].Check, "clock")
}
