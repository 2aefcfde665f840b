package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// keeping notes each start with the task's fencing number, its secret, and how many starts its volume has seen.
const keeping = `echo x >> $TWINE_VOLUME_DATA/starts; ` +
	`echo "$TWINE_FENCING_NUMBER $KEY $(wc -l < $TWINE_VOLUME_DATA/starts)" >> $SHARED/$TWINE_TASK_INDEX.$KEY; ` + idle

// useFilesOf has the test go on with the admin.json and join tokens that a server has written.
func useFilesOf(c *harness.Cluster, server *harness.Member) {
	server.Says("server is ready")
	for _, name := range []string{"server.token", "agent.token", "admin.json"} {
		c.WriteFile(name, c.ReadFile(filepath.Join(server.DataDir, name)))
	}
	c.Dial(server)
}

// destroyServers returns a new server for the founder's address. None of the old ones has a disk left.
func destroyServers(c *harness.Cluster) *harness.Member {
	address := c.Servers[0].Address
	for _, server := range c.Servers {
		server.Kill()
		server.Wipe()
	}

	c.Servers = nil
	restored := c.NewServer("restored")
	restored.Address, c.Servers = address, []*harness.Member{restored}
	return restored
}

func checkSameProcesses(t *testing.T, c *harness.Cluster, period time.Duration, want []harness.Process) {
	t.Helper()
	c.Throughout(period, "no task has started or stopped", func() error {
		return harness.Expect(slices.Equal(c.Tasks(), want), "the processes are %v, and were %v", c.Tasks(), want)
	})
}

func TestAllServersAreDestroyedAndRestored(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 2)
	c.Twine("shard", "create", "second")
	c.Twine("entitlement", "apply", c.WriteFile("team.hcl", `entitlement "team" {`+"\nquota { machines = 1 }\n}"))
	c.Twine("entitlement", "migrate", "team", "-shard", "second")
	c.Piped(strings.NewReader("hunter2"), "secret", "put", "team/key").Exits(0)

	db := job(c, "db", keeping, tasks(1), quickly, `entitlement = "team"`, `secret_env = { KEY = "key" }`, `volume "data" {}`)
	monitor := job(c, "monitor", idle, quickly, `type = "system"`, `scope = "fleet"`, `resources { memory = "32MiB" }`)
	c.RunJobs(db + monitor + job(c, "web", idle, tasks(2), quickly)).Exits(0)
	c.Twine("operator", "snapshot", "save", "backup.snap").Says("Saved")
	c.Twine("operator", "snapshot", "inspect", "backup.snap").Says("first, second", "3 jobs, 5 tasks, 1 secret and 1 volume")

	running := c.Tasks()
	equal(t, "the number of tasks", len(running), 5)
	restored := destroyServers(c)
	checkDamagedFilesChangeNothing(t, c, restored.DataDir)

	c.Twine("operator", "snapshot", "restore", "backup.snap", "-data-dir", restored.DataDir).Says("Restored")
	checkRefused(t, c.Command("operator", "snapshot", "restore", "backup.snap", "-data-dir", restored.DataDir), "not empty")
	restored.Start().Says("server is ready")

	// The admin.json from before works, and so do the new files.
	c.AwaitJob("team/db", "is reported", allHealthy)
	c.Twine("job", "list").Says("restored from a snapshot", "operator resume")
	useFilesOf(c, restored)
	c.Grow(2, 0)
	equal(t, "twine_restore_held", restored.Metrics()["twine_restore_held"], 1)
	checkSameProcesses(t, c, time.Second, running)

	var plan structs.Recovery
	c.Twine("operator", "resume", "-json").Says("2 tasks of default/web", "The cluster is resumed").Decode(&plan)
	for _, task := range plan.Tasks {
		if task.Action != structs.RecoveryKeep || !slices.ContainsFunc(running, func(p harness.Process) bool { return p.PID == task.PID }) {
			t.Errorf("the plan has %+v", task)
		}
	}
	equal(t, "the tasks in the plan", len(plan.Tasks), 5)
	equal(t, "the rest of the plan", len(plan.Starts)+len(plan.Machines)+len(plan.Volumes)+len(plan.Silent), 0)

	for _, name := range []string{"team/db", "web", "monitor"} {
		c.AwaitJob(name, "is healthy", func(status structs.JobStatus) bool { return status.Healthy == status.Placed && status.Placed > 0 })
	}
	checkSameProcesses(t, c, 3*time.Second, running)
	c.Twine("operator", "resume").Says("Nothing was paused")

	// An agent that has restarted holds no secret, so this one comes from the snapshot.
	holder := c.Member(c.Job("team/db").Tasks[0].Machine)
	holder.PowerOff()
	holder.Start()
	c.Await("the task has started again", func() error { return harness.Expect(len(sharedLines(c, "0.hunter2")) == 2, "it has not") })
	starts := sharedLines(c, "0.hunter2")
	if generation := len("1767225600000"); !strings.HasSuffix(starts[1], " hunter2 2") || starts[1][:generation] <= starts[0][:generation] {
		t.Errorf("want the secret, the volume and a newer generation, got %q", starts)
	}
	c.Grow(0, 1)
}

func checkDamagedFilesChangeNothing(t *testing.T, c *harness.Cluster, dir string) {
	t.Helper()

	whole := c.ReadFile("backup.snap")
	alter := func(at int) string { return whole[:at] + string([]byte{whole[at] ^ 1}) + whole[at+1:] }
	for _, damaged := range []string{whole[:20], whole[:len(whole)/2], whole[:len(whole)-1], alter(len(whole) / 2), alter(len(whole) - 1)} {
		c.WriteFile("damaged.snap", damaged)
		checkRefused(t, c.Command("operator", "snapshot", "restore", "damaged.snap", "-data-dir", dir), "cut short or has been altered")
		if _, err := os.Lstat(dir); !os.IsNotExist(err) {
			t.Fatalf("a refused restore has made its data dir: %v", err)
		}
	}
}

func TestRestoreFindsWhatIsNewerThanTheSnapshot(t *testing.T) {
	t.Parallel()
	key, err := age.GenerateX25519Identity()
	must(t, err)

	c := harness.New(t)
	saved := filepath.Join(c.Dir, "saved")
	c.AddServer("-snapshot-interval", "1s", "-snapshot-keep", "2", "-snapshot-dir", saved, "-snapshot-recipient", key.Recipient().String())
	c.Grow(0, 1)
	c.RunJobs(job(c, "web", idle, tasks(2), quickly)).Exits(0)

	since := float64(time.Now().Unix())
	c.Await("a scheduled snapshot has the job", func() error {
		return harness.Expect(c.Servers[0].Metrics()["twine_backup_last_success_timestamp_seconds"] > since+1, "none is that new")
	})
	files, err := filepath.Glob(filepath.Join(saved, "*.snap"))
	must(t, err)
	c.WriteFile("backup.snap", c.ReadFile(files[len(files)-1]))

	c.Twine("job", "restart", "web", "-index", "1")
	c.Grow(0, 1)
	db := job(c, "db", "KEY=db; "+keeping, tasks(1), quickly, `volume "data" {}`, `require = ["name == 'agent2'"]`)
	c.RunJobs(db + job(c, "stray", idle, tasks(1), quickly)).Exits(0)
	stray, running := processOf(t, c, c.Job("stray").Tasks[0]), c.Tasks()
	var cursor string
	for _, event := range c.Events(structs.EventQuery{}) {
		cursor = event.Cursor
	}

	restored := destroyServers(c)
	restore := []string{"operator", "snapshot", "restore", "backup.snap", "-data-dir", restored.DataDir}
	checkRefused(t, c.Command(restore...), "is encrypted", "-identity-file")
	c.Twine(append(restore, "-identity-file", c.WriteFile("key.txt", "\ufeff# a key\r\n"+key.String()+"\r\n"))...)
	restored.Start()
	c.AwaitMachine(c.Agents[1], structs.MachineReady)

	c.Twine("operator", "resume", "-dry-run").Says("default/stray[0]", "default/db[0]", "the snapshot lacks its job", "adopt")
	if _, err := c.Client().ResumeCluster(t.Context(), structs.ResumeClusterRequest{},
		api.WriteOptions{}); structs.CodeOf(err) != structs.CodeConflict {
		t.Errorf("a resume that shows no plan: %v", err)
	}
	if err := c.Client().FinishRecovery(t.Context(), structs.FinishRecoveryRequest{Plan: "another"},
		api.WriteOptions{}); structs.CodeOf(err) != structs.CodeConflict {
		t.Errorf("a resume by another plan: %v", err)
	}
	c.RunJobs(db+job(c, "added", idle, tasks(1), quickly), "-detach").Exits(0)
	c.OnTerminal(24, 200, "operator", "resume").Type("no\n").Says("nothing was resumed")
	checkSameProcesses(t, c, 2*time.Second, running)

	c.Twine("operator", "resume").Says("1 task of default/added", "volume data of default/db[0]", "the machine to default")
	c.AwaitGone(stray)
	added := processOf(t, c, c.AwaitJob("added", "is healthy", allHealthy).Tasks[0])
	c.AwaitJob("db", "is healthy", allHealthy)
	c.AwaitJob("web", "is healthy", allHealthy)
	others := func(list []harness.Process) []harness.Process {
		return slices.DeleteFunc(list, func(p harness.Process) bool { return p == stray || p == added })
	}
	equalLists(t, "the other tasks' processes", others(c.Tasks()), others(running))

	c.Twine("job", "restart", "db")
	if starts := sharedLines(c, "0.db"); len(starts) != 2 || !strings.HasSuffix(starts[1], " 2") || starts[1] <= starts[0] {
		t.Errorf("want the same volume and a higher fencing number, got %q", starts)
	}
	equal(t, "the adoptions after a cursor of the lost servers", len(c.Events(structs.EventQuery{Type: "task.adopted", After: cursor})), 2)
}
