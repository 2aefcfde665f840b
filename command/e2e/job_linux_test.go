package e2e

import (
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func TestScaleStopAndDelete(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 2)
	file := job(c, "web", idle, tasks(2), quickly)
	c.RunJobs(file).Exits(0)
	two := takeSnapshot(t, c, "web")

	c.Twine("job", "scale", "web", "6")
	for _, agent := range c.Agents {
		equal(t, "the number of tasks on "+agent.Name, len(agent.Tasks()), 3)
	}
	c.RunJobs(file).Exits(0)
	equal(t, "the number of tasks after the same file", len(c.Tasks()), 6)

	c.Twine("job", "scale", "web", "2")
	two.checkUndisturbed(t)

	c.Twine("job", "stop", "web")
	equalLists(t, "the tasks' processes after a stop", c.TaskProcesses(), nil)
	c.Twine("job", "list").Says("web", "stopped")

	c.RunJobs(file).Exits(0)
	equal(t, "the number of tasks after a new run", len(c.Tasks()), 2)

	c.Twine("job", "delete", "web").Says("deleted")
	equalLists(t, "the tasks' processes after a delete", c.TaskProcesses(), nil)
	checkRefused(t, c.Command("job", "status", "web"), "web")
	for _, agent := range c.Agents {
		equal(t, "what is reserved", c.AwaitMachine(agent, structs.MachineReady).Reserved, structs.Resources{})
	}
}

func TestStopEndsChildrenThatResist(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	script := `trap '' TERM; (setsid sleep 3600 &); sleep 3600 & echo ready; wait`
	c.RunJobs(job(c, "stubborn", script, `stop_timeout = "500ms"`, quickly)).Exits(0)
	c.Await("the task has its children", func() error {
		return harness.Expect(len(c.Tasks()) == 2 && len(c.TaskProcesses()) == 3, "it has %v", c.TaskProcesses())
	})
	family := c.TaskProcesses()

	c.Twine("job", "stop", "stubborn")
	equal(t, "whether any process is left", harness.AnyAlive(family), false)
}

func TestSystemJobFollowsItsEntitlementsMachinesAndHoldsNone(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 2)
	apply(c, `entitlement "default" { idle_timeout = "1s" }`).Exits(0)
	c.RunJobs(job(c, "watch", idle, `type = "system"`, quickly)).Exits(0).Says("holds no machine")

	awaitTasks := func(count int) structs.JobStatus {
		return c.AwaitJob("watch", "follows", func(now structs.JobStatus) bool { return now.Healthy == count && now.Count == count })
	}
	c.RunJobs(job(c, "web", idle, tasks(1), quickly)).Exits(0)
	first := awaitTasks(1).Tasks[0]
	equal(t, "the task's machine", first.Machine, c.Job("web").Tasks[0].Machine)

	c.Twine("job", "scale", "web", "2")
	equal(t, "the first task's pid", awaitTasks(2).Tasks[0].PID, first.PID)

	c.Twine("job", "stop", "web")
	awaitOwners(c, map[string]int{"": 2}, nil)
	awaitTasks(0)
}

func TestCrashingTaskBacksOffAndThenMoves(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 2)

	// It fails on the machine that it is given first.
	script := `[ -e $SHARED/bad ] || echo $TWINE_MACHINE > $SHARED/bad
echo "$TWINE_MACHINE $(date +%s%N)" >> $SHARED/starts
grep -qx $TWINE_MACHINE $SHARED/bad && exit 1
` + idle
	c.RunJobs(job(c, "picky", script, "restart {\nattempts = 2\ndelay = \"400ms\"\n}"), "-detach").Exits(0)
	task := c.AwaitJob("picky", "has settled", func(status structs.JobStatus) bool {
		return status.Rollout.State == structs.RolloutComplete
	}).Tasks[0]

	var machines []string
	var times []time.Duration
	for _, line := range sharedLines(c, "starts") {
		machine, nanoseconds, _ := strings.Cut(line, " ")
		at, err := strconv.ParseInt(nanoseconds, 10, 64)
		must(t, err)
		machines, times = append(machines, machine), append(times, time.Duration(at))
	}

	// The machine goes on trying until it is told to stop, so a busy one may try more often.
	bad, failures := sharedLines(c, "bad")[0], len(machines)-1
	equalLists(t, "the machines", machines, append(slices.Repeat([]string{bad}, max(3, failures)), task.Machine))
	equal(t, "the restarts", task.Restarts, failures)
	processOf(t, c, task)

	// A busy machine can only lengthen these.
	first, second := times[1]-times[0], times[2]-times[1]
	if first < 400*time.Millisecond || second < 800*time.Millisecond {
		t.Fatalf("it was restarted after %v and %v, sooner than its delay allows", first, second)
	}
}

func TestStaticPortConflictIsExplained(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	const port = `port "http" { static = 18080 }`
	c.RunJobs(job(c, "first", idle, port, quickly)).Exits(0)

	second := c.RunJobs(job(c, "second", idle, port, quickly)).Says("port 18080 taken")
	c.Twine("job", "status", "second").Says("pending", "port 18080 taken")
	equal(t, "the number of tasks' processes", len(c.Tasks()), 1)

	c.Twine("job", "stop", "first")
	second.Exits(0)
	equal(t, "the task's port", processOf(t, c, c.Job("second").Tasks[0]).Getenv("TWINE_PORT_HTTP"), "18080")
}

func TestStatusSaysWhyATaskDied(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	once := []string{`type = "batch"`, "retries = 0"}

	c.RunJobs(job(c, "crash", `seq 1 20; echo "cannot open the database"; exit 42`, once...)).Exits(1)
	c.Twine("job", "status", "crash").Says("exited with code 42", "| 20\n", "| cannot open the database")
	equal(t, "the exit code", *c.Job("crash").Tasks[0].ExitCode, 42)

	c.RunJobs(fmt.Sprintf("job \"typo\" {\ncommand = [\"no-such-program\"]\n%s\n}", strings.Join(once, "\n"))).Exits(1)
	c.Twine("job", "status", "typo").Says("no-such-program", "not found")
}

func TestStatusSaysThatATaskRanOutOfMemory(t *testing.T) {
	t.Parallel()
	harness.NeedRoot(t, "limit memory with cgroups")
	c := harness.Start(t, 1, 1)

	script := `echo "loading the index"; dd if=/dev/zero of=/dev/null bs=128M count=1`
	c.RunJobs(job(c, "greedy", script, tasks(1), `type = "batch"`, "retries = 0")).Exits(1)
	c.Twine("job", "status", "greedy").Says("out of memory", "32MiB", "| loading the index")
	equal(t, "the cause", c.Job("greedy").Tasks[0].LastExit.Cause, structs.ExitOutOfMemory)
}

func TestTasksUsers(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	agent := c.Agents[0]
	uidsOf := func(name string) [4]uint64 {
		status, err := processOf(t, c, c.Job(name).Tasks[0]).Status()
		must(t, err)
		return status.UIDs
	}
	all := func(uid uint64) [4]uint64 { return [4]uint64{uid, uid, uid, uid} }

	c.RunJobs(job(c, "plain", idle, quickly)).Exits(0)
	named := c.RunJobs(job(c, "named", idle, `user = "nobody"`, quickly))

	if self := os.Geteuid(); self != 0 {
		equal(t, "the uids of a task", uidsOf("plain"), all(uint64(self)))
		named.Says(`cannot run tasks as user "nobody"`, "not root")
		equal(t, "how often the agent says what it does not enforce", strings.Count(agent.Output(), "not enforced"), 1)
		return
	}

	uids := uidsOf("plain")
	equal(t, "whether a task has one uid, which is not root's", uids == all(uids[0]) && uids[0] != 0, true)

	nobody, err := user.Lookup("nobody")
	must(t, err)
	uid, err := strconv.ParseUint(nobody.Uid, 10, 32)
	must(t, err)
	named.Exits(0)
	equal(t, "the uids of a task with a user", uidsOf("named"), all(uid))
}

// A new stream is sent all of a machine's specs, which here take more than one frame.
func TestAMachineWithManyJobsGetsThemAllAtOnce(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 0)

	var jobs []structs.Job
	for i := range 40 {
		spec := structs.TaskSpec{
			Command:   []string{"sleep", strconv.Itoa(3600 + i)},
			Resources: structs.TaskResources{CPU: 10, Memory: 16 * structs.MiB},
		}
		jobs = append(jobs, structs.Job{Name: "job" + strconv.Itoa(i), TaskSpec: spec})
	}
	if _, err := c.Client().SubmitJobs(t.Context(), structs.SubmitJobsRequest{Jobs: jobs}, api.WriteOptions{}); err != nil {
		t.Fatal(err)
	}

	c.AddAgent()
	for _, job := range jobs {
		c.AwaitJob(job.Name, "running", func(job structs.JobStatus) bool { return job.Running == 1 })
	}
}
