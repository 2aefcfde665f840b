package e2e

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

var theQueue = structs.QueueID{Entitlement: structs.DefaultEntitlement, Name: "q"}

// startQueue gives the queue q a machine with room for many workers.
func startQueue(t *testing.T, flags ...string) *harness.Cluster {
	t.Helper()
	harness.NeedRoot(t, "confine a queue's items")

	c := harness.Start(t, 1, 0)
	c.AddAgent("-cpu", "16", "-memory", "32GiB", "-volume-space", "10GiB")
	c.AwaitWhole()
	c.Twine(append([]string{"queue", "create", "q"}, flags...)...).Says("queue default/q is ready")
	return c
}

func runItem(c *harness.Cluster, script string, flags ...string) *harness.Program {
	return c.Command(slices.Concat([]string{"queue", "run", "q"}, flags, []string{"--", "sh", "-c", script})...)
}

// heldItem runs until the file exists in the shared directory.
func heldItem(c *harness.Cluster, file string) structs.ItemSpec {
	return structs.ItemSpec{Command: []string{"sh", "-c", `until [ -e "$0-$TWINE_ITEM" ] || [ -e "$0" ]; do sleep 0.1; done`,
		filepath.Join(c.Shared, file)}}
}

func submitItems(t *testing.T, client *api.Client, request structs.SubmitItemsRequest) structs.SubmitItemsResponse {
	t.Helper()
	response, err := client.SubmitItems(t.Context(), theQueue, request, api.WriteOptions{})
	must(t, err)
	return response
}

func awaitQueue(t *testing.T, c *harness.Cluster, what string, condition func(structs.QueueStatus) bool) (status structs.QueueStatus) {
	t.Helper()
	c.Await("the queue "+what, func() (err error) {
		if status, err = c.Client().QueueStatus(t.Context(), theQueue); err != nil {
			return err
		}
		return harness.Expect(condition(status), "its status is %+v", status)
	})
	return status
}

func clientOf(t *testing.T, c *harness.Cluster, user string) *api.Client {
	t.Helper()
	c.Twine("token", "create", user, "-role", "deployer", "-entitlement", "default", "-out", user+".json")
	config, err := api.LoadConfig(filepath.Join(c.Dir, user+".json"))
	must(t, err)
	client, err := api.NewClient(config, api.Options{})
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

func TestAQueueSpansMachinesAndOutlivesALeader(t *testing.T) {
	t.Parallel()
	c := harness.NewSeparated(t)
	c.Grow(3, 0)
	for range 2 {
		c.AddAgent("-cpu", "2", "-memory", "4GiB", "-volume-space", "10GiB")
	}
	c.AwaitWhole()
	c.Twine("queue", "create", "q", "-min-workers", "2").Says("queue default/q is ready")
	if workers := c.Job("q-workers").Tasks; workers[0].Machine == workers[1].Machine {
		t.Fatalf("both workers are on %s", workers[0].Machine)
	}

	// Each fills a worker.
	item := heldItem(c, "go")
	item.CPU = structs.Core
	submitted := submitItems(t, c.Client(), structs.SubmitItemsRequest{Items: []structs.ItemSpec{item, item}})
	awaitQueue(t, c, "runs both", func(status structs.QueueStatus) bool { return status.Items.Running == 2 })
	c.Command("queue", "create", "q", "-cpu", "0.5").Exits(1).Says("2 of the items of queue default/q", "~ worker_cpu = 1 -> 0.5")

	c.Leader().Kill()
	must(t, os.WriteFile(filepath.Join(c.Shared, "go"), nil, 0o644))
	c.Twine("queue", "wait", "q", "-batch", submitted.Batch.Name)
	runItem(c, "echo still here").Exits(0).Says("still here")
}

func TestAQueueRunsCommandsAndIsDeleted(t *testing.T) {
	t.Parallel()
	c := startQueue(t, "-max-output", "64KiB")

	ran := runItem(c, `echo "$A $TWINE_ITEM"; echo problem > /dev/stderr; exit 7`, "-env", "A=b c").Exits(7)
	equal(t, "the output", ran.Stdout(), "b c 1\n")
	equal(t, "whether standard error came", strings.HasSuffix(ran.Stderr(), "problem\n"), true)
	equal(t, "the arguments", c.Twine("queue", "run", "q", "--", "echo", "$HOME; *", "-x").Stdout(), "$HOME; * -x\n")
	c.Command("queue", "run", "q", "--", "echo a").Exits(1).Says("not in PATH", "no shell")
	c.Command("queue", "run", "q", "-cpu", "2", "--", "true").Exits(1).Says("a worker has 1 CPU")
	c.Command("queue", "run", "other", "--", "true").Exits(1).Says("queue default/other does not exist")

	cut := runItem(c, "head -c 1000000 /dev/zero").Exits(0).Says("cut after 64KiB; 934464 more bytes")
	equal(t, "the bytes that were kept", len(cut.Stdout()), 64<<10)
	runItem(c, `[ $TWINE_ATTEMPT = 3 ]`, "-retries", "2").Exits(0)
	runItem(c, `[ $TWINE_ATTEMPT = 3 ]`, "-retries", "1").Exits(1)

	c.Piped(strings.NewReader("a b\nc\n"), "queue", "submit", "q", "-each", "-batch", "two", "-wait", "--", "test", "c", "=").
		Exits(1).Says("1 succeeded, 1 failed")
	c.Piped(strings.NewReader("[\"true\"]\n{\"comand\": []}\n"), "queue", "submit", "q").Exits(1).Says("line 2", "nothing was submitted")
	c.Twine("queue", "items", "q", "-batch", "two", "-state", "failed").Says(`test c = "a b"`)

	followed := runItem(c, "echo begun; sleep 1000").Says("begun")
	c.Command("queue", "delete", "q").Exits(1).Says("have not ended")
	followed.Signal(syscall.SIGINT)
	followed.Exits(130)
	c.Twine("queue", "status", "q").Says("1 cancelled")
	checkHangUp(t, c)
	c.Twine("queue", "list").Says("q ", "running")

	if entries := c.Twine("audit").Stdout(); strings.Contains(entries, "Items") {
		t.Errorf("items are in the audit log:\n%s", entries)
	}
	c.Twine("queue", "delete", "q")
	equal(t, "the jobs that are left", c.Twine("job", "list", "-json").Stdout(), "[]\n")
	equal(t, "the secrets that are left", c.Twine("secret", "list", "-json").Stdout(), "[]\n")
	c.Await("the volume is gone", func() error {
		return harness.Expect(c.Twine("volume", "list", "-json").Stdout() == "[]\n", "it is listed")
	})
}

// checkHangUp sees that the loss of its terminal has `queue run` cancel its item, unless it is under nohup.
func checkHangUp(t *testing.T, c *harness.Cluster) {
	t.Helper()

	// A child keeps a signal ignored but not caught, so this holds also if the tests themselves are under nohup.
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP)
	defer signal.Stop(caught)

	abandoned := runItem(c, "echo begun; sleep 1000").Says("begun")
	abandoned.Signal(syscall.SIGHUP)
	abandoned.Exits(130)
	c.Twine("queue", "status", "q").Says("2 cancelled")

	file := filepath.Join(c.Shared, "hung-up")
	kept := c.UnderNohup("queue", "run", "q", "--", "sh", "-c", `echo begun; until [ -e "$0" ]; do sleep 0.1; done; echo ended`, file)
	kept.Says("begun").Signal(syscall.SIGHUP)
	c.WriteFile(file, "")
	kept.Exits(0).Says("ended")
}

func TestAnItemIsConfined(t *testing.T) {
	t.Parallel()
	c := startQueue(t)
	before := c.Job("q-workers").Tasks[0]
	worker := processOf(t, c, before)
	config, pids := worker.Getenv("TWINE_CONFIG"), worker.Getenv(structs.CgroupPidsVariable)
	for _, path := range []string{config, filepath.Join(pids, "cgroup.procs")} {
		_, err := os.Stat(path)
		must(t, err)
	}

	for _, script := range []string{
		"cat " + config, fmt.Sprintf("cat /proc/%d/environ", worker.PID), fmt.Sprintf("kill -0 %d", worker.PID), "ls ..",
		"echo $$ > " + filepath.Join(pids, "cgroup.procs"), "env | grep -E 'QUEUE_KEY|TWINE_CONFIG'",
		`grep -E '^Cap(Prm|Eff|Amb):.*[1-9a-f]' /proc/self/status`,
	} {
		equal(t, "what becomes of "+script, runItem(c, "if "+script+"; then echo allowed; else echo denied; fi").Exits(0).Stdout(), "denied\n")
	}
	equal(t, "its user", runItem(c, "id -u").Exits(0).Stdout(), worker.Getenv(structs.SecondUserVariable)+"\n")

	runItem(c, "exec tail /dev/zero", "-memory", "16MiB").Exits(137).Says("ran out of memory (limit 16MiB)")
	runItem(c, "sleep 1000", "-time-limit", "200ms").Exits(137).Says("ran past its time limit of 200ms")

	// The shell ends when it cannot fork. The second round finds the bound back in place after the first has been cleared away.
	for range 2 {
		started := runItem(c, "for i in $(seq 1100); do sleep 1000 & echo $i; done", "-memory", "1GiB").Exits(2).Says("fork").Stdout()
		if count := strings.Count(started, "\n"); count < 1000 || count >= 1024 {
			t.Errorf("an item started %d processes, and its bound is 1024", count)
		}
	}

	left := runItem(c, "touch litter; mkfifo up; setsid sh -c 'echo $$ > up; exec sleep 1000' & cat up").Exits(0).Stdout()
	state := c.ReadFile("/proc/" + strings.TrimSpace(left) + "/stat")
	equal(t, "whether its child is alive", state != "" && !strings.Contains(state, ") Z "), false)
	equal(t, "what the next finds", runItem(c, "ls -A").Exits(0).Stdout(), "")
	equal(t, "the worker's run", c.Job("q-workers").Tasks[0].Run, before.Run)
}

func TestAWorkerFinishesItsItemsBeforeItStopsAndAFullQueueRefuses(t *testing.T) {
	t.Parallel()
	c := startQueue(t, "-max-workers", "1", "-max-items", "2")
	item := heldItem(c, "go")
	item.CPU, item.Estimate = structs.Core, structs.Duration(time.Minute)
	submitItems(t, c.Client(), structs.SubmitItemsRequest{Items: []structs.ItemSpec{item, item}, Batch: "held"})
	awaitQueue(t, c, "runs one", func(s structs.QueueStatus) bool { return s.Items.Running == 1 })

	_, err := c.Client().SubmitItems(t.Context(), theQueue, structs.SubmitItemsRequest{Items: []structs.ItemSpec{item}}, api.WriteOptions{})
	refusal := structs.AsError(err)
	if refusal == nil || refusal.Code != structs.CodeRateLimited || refusal.RetryAfter.Std() < 11*time.Second {
		t.Fatalf("a full queue answered %+v", refusal)
	}

	before := c.Job("q-workers").Tasks[0].Run
	c.Twine("job", "restart", "q-workers", "-detach")
	c.AwaitJob("q-workers", "is held", func(s structs.JobStatus) bool { return strings.Contains(s.BlockedBy, "finishing their items") })
	c.WriteFile(filepath.Join(c.Shared, "go-1"), "")
	c.AwaitJob("q-workers", "has restarted", func(s structs.JobStatus) bool { return allHealthy(s) && s.Tasks[0].Run != before })

	c.WriteFile(filepath.Join(c.Shared, "go"), "")
	var items []structs.Item
	c.Twine("queue", "wait", "q", "1", "2", "-json").Decode(&items)
	equalLists(t, "their attempts", []int{items[0].Attempts, items[1].Attempts}, []int{1, 1})
}

func TestTheExampleOfTheDRFPaperSettlesAtThreeAndTwo(t *testing.T) {
	t.Parallel()
	c := startQueue(t, "-policy", "fair", "-cpu", "9", "-memory", "18GB", "-max-workers", "1")
	for _, user := range []struct {
		name        string
		cpu, memory int
	}{{"a", 1, 4}, {"b", 3, 1}} {
		item := heldItem(c, "go")
		item.CPU, item.Memory = structs.CPU(user.cpu)*structs.Core, structs.Bytes(user.memory)*1_000_000_000
		submitItems(t, clientOf(t, c, user.name), structs.SubmitItemsRequest{Items: slices.Repeat([]structs.ItemSpec{item}, 20)})
	}

	// The first user has had the worker to itself, and gives way as its items end.
	running := func(s structs.QueueStatus) []int {
		return []int{s.Pools[0].Users[0].Running, s.Pools[0].Users[1].Running}
	}
	equalLists(t, "the items at first", running(awaitQueue(t, c, "answers", func(structs.QueueStatus) bool { return true })), []int{4, 1})
	for i, id := range []int{1, 2, 21, 3, 22, 4} {
		c.WriteFile(filepath.Join(c.Shared, "go-"+strconv.Itoa(id)), "")
		status := awaitQueue(t, c, "has seen an item end", func(s structs.QueueStatus) bool { return s.Items.Succeeded == i+1 })
		equalLists(t, fmt.Sprint("the items after ", id), running(status), []int{3, 2})
	}
}

func TestADeadlineIsMetInSpiteOfALostWorker(t *testing.T) {
	t.Parallel()
	c := startQueue(t, "-max-workers", "12")

	// One worker would take 80 s.
	item := structs.ItemSpec{Command: []string{"sleep", "2"}, CPU: structs.Core, Estimate: structs.Duration(2 * time.Second)}
	request := structs.SubmitItemsRequest{Items: slices.Repeat([]structs.ItemSpec{item}, 40), Deadline: structs.Duration(50 * time.Second)}
	name := submitItems(t, c.Client(), request).Batch.Name
	grown := awaitQueue(t, c, "has grown", func(s structs.QueueStatus) bool { return s.Items.Running > 1 })
	if wanted := grown.Pools[0].Wanted; wanted > 6 {
		t.Errorf("it takes %d workers, where 3 would do", wanted)
	}

	// A worker that hangs is the worst loss: nothing says that it has gone, and Twine does not replace it.
	processOf(t, c, c.Job("q-workers").Tasks[0]).Signal(syscall.SIGSTOP)
	var batch structs.Batch
	c.Twine("queue", "wait", "q", "-batch", name, "-json").Decode(&batch)
	items, err := c.Client().AllItems(t.Context(), theQueue, structs.ItemQuery{})
	must(t, err)
	if batch.EndedAt.After(batch.Deadline) || !slices.ContainsFunc(items, func(item structs.Item) bool { return item.Losses > 0 }) {
		t.Errorf("want a batch that lost an item and ended in time; got %+v", batch)
	}
	t.Logf("it began with %d workers, and ended %v before its deadline", grown.Pools[0].Wanted, batch.Deadline.Sub(batch.EndedAt))

	request.Deadline = structs.Duration(5 * time.Second)
	if hopeless := submitItems(t, c.Client(), request).Batch; !strings.Contains(hopeless.Late, "cannot meet its deadline") {
		t.Errorf("of 80 s of work in 5 s on 12 workers it says %+v", hopeless)
	}
}

func TestKillingWorkersAndTheDispatcherLosesNoItem(t *testing.T) {
	t.Parallel()
	c := startQueue(t, "-min-workers", "2", "-max-workers", "2")
	const part = 2000
	victims := [][]string{{"q-workers"}, {"q-dispatcher"}, {"q-dispatcher", "q-workers"}, {"q-workers"}, {"q-dispatcher"}}
	item := structs.ItemSpec{Command: []string{"sh", "-c", `echo $TWINE_ITEM >> "$0"`, filepath.Join(c.Shared, "ran")}}

	for round, jobs := range victims {
		var doomed []harness.Process
		for _, name := range jobs {
			for _, task := range c.AwaitJob(name, "runs", func(s structs.JobStatus) bool { return s.Running == s.Count }).Tasks {
				doomed = append(doomed, processOf(t, c, task))
			}
		}

		// The item that is held has each kill find one that runs.
		items := slices.Concat([]structs.ItemSpec{heldItem(c, fmt.Sprint("go", round))}, slices.Repeat([]structs.ItemSpec{item}, part))
		submitItems(t, c.Client(), structs.SubmitItemsRequest{Items: items, Batch: "all"})
		awaitQueue(t, c, "is at work", func(s structs.QueueStatus) bool { return s.Items.Succeeded > round*(part+1)+part/10 })
		for _, process := range doomed {
			process.Signal(syscall.SIGKILL)
		}
		c.AwaitGone(doomed...)
		c.WriteFile(filepath.Join(c.Shared, fmt.Sprint("go", round)), "")
		awaitQueue(t, c, "has workers again", func(s structs.QueueStatus) bool { return s.Pools[0].Workers == 2 && s.Items.Waiting < part/2 })
	}

	var batch structs.Batch
	c.Twine("queue", "wait", "q", "-batch", "all", "-json").Decode(&batch)
	equal(t, "the batch", batch.Items, structs.ItemCounts{Succeeded: len(victims) * (part + 1)})
	runs := sharedLines(c, "ran")
	equal(t, "the items that left their mark", len(slices.Compact(slices.Sorted(slices.Values(runs)))), len(victims)*part)
	t.Logf("%d items ran %d times", len(victims)*part, len(runs))
}

func TestAnOpportunisticItemRunsInWhatTheGuaranteedWorkerDoesNotUse(t *testing.T) {
	t.Parallel()
	c := startQueue(t, "-max-opportunistic", "1", "-idle-timeout", "1s")
	c.Twine("entitlement", "apply", c.WriteFile("default.hcl", "entitlement \"default\" {\nreclaim { observe = \"0s\" }\n}"))
	c.RunJobs(job(c, "idle", "exec sleep 3600", "resources {\ncpu = 14\nmemory = \"28GiB\"\n}", quickly)).Exits(0)

	item := heldItem(c, "go")
	item.Opportunistic = true
	submitItems(t, c.Client(), structs.SubmitItemsRequest{Items: []structs.ItemSpec{item}})
	status := awaitQueue(t, c, "runs it", func(s structs.QueueStatus) bool { return s.Items.Running == 1 })
	equalLists(t, "what each pool runs", []int{status.Pools[0].Running, status.Pools[1].Running}, []int{0, 1})
	equal(t, "whether its job is opportunistic", c.Job("q-opportunistic").Spec.Opportunistic, true)

	// An eviction is SIGKILL with no notice.
	onlyProcess(t, c, "q-opportunistic").Signal(syscall.SIGKILL)
	c.Await("it has been interrupted", func() error {
		latest, err := c.Client().Item(t.Context(), theQueue, 1, 0)
		return harness.Expect(err == nil && latest.Losses == 1, "it is %+v: %v", latest, err)
	})
	c.WriteFile(filepath.Join(c.Shared, "go"), "")
	c.Twine("queue", "wait", "q", "1")
	c.AwaitJob("q-opportunistic", "has shrunk to nothing", func(s structs.JobStatus) bool { return s.Count == 0 && s.Placed == 0 })
}
