package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

func TestTheDataDirsAndSnapshotOfEveryLevelOpenWhole(t *testing.T) {
	t.Parallel()
	harness.NeedRoot(t, "to unpack files of the tasks' users")
	if *writeFixtures {
		storeCluster(t)
	}

	for level := 1; level <= fsm.FeatureLevel; level++ {
		t.Run(fmt.Sprintf("data dirs of level %d", level), func(t *testing.T) { openDataDirs(t, level) })
		t.Run(fmt.Sprintf("snapshot of level %d", level), func(t *testing.T) { restoreStoredSnapshot(t, level) })
	}
}

// openDataDirs starts both members as if after a long power cut, at other addresses.
func openDataDirs(t *testing.T, level int) {
	c := harness.New(t)
	server := c.NewServer("server1")
	unpackStored(t, c, level, "server", server)
	c.Await("admin.json has the new address", func() error {
		config := c.ReadFile(filepath.Join(server.DataDir, "admin.json"))
		c.WriteFile("admin.json", config)
		return harness.Expect(strings.Contains(config, server.Address), "it has not")
	})

	agent, hostRoot := storedAgent(t, c)
	unpackStored(t, c, level, "agent", agent)

	checkStoredCluster(t, c, level, hostRoot)
	checkAnswers(t, c, level, func(string) bool { return true })
}

// restoreStoredSnapshot has lost the server, and kept the machine.
func restoreStoredSnapshot(t *testing.T, level int) {
	c := harness.New(t)
	server := c.NewServer("server1")
	c.Twine("operator", "snapshot", "restore", storedPath(t, level, "snap"), "-data-dir", server.DataDir)
	useFilesOf(c, c.Add(server))

	agent, hostRoot := storedAgent(t, c)
	unpackStored(t, c, level, "agent", agent)
	resumeOnceReported(c)

	checkStoredCluster(t, c, level, hostRoot)
	// The audit log is each server's own file.
	checkAnswers(t, c, level, func(question string) bool { return !strings.HasPrefix(question, "audit") })
}

func unpackStored(t *testing.T, c *harness.Cluster, level int, kind string, member *harness.Member) {
	must(t, os.Mkdir(member.DataDir, 0o711))
	runTar(t, "-xzf", storedPath(t, level, kind+".tar.gz"), "--numeric-owner", "-C", member.DataDir)
	member.TokenFile = ""
	c.Add(member)
}

// checkStoredCluster checks what is not in any JSON: the volume, the secret, the host, logs and the queue's output.
func checkStoredCluster(t *testing.T, c *harness.Cluster, level int, hostRoot string) {
	c.Await("the volume has both old starts and the new", func() error {
		tasks := c.Tasks()
		db := slices.IndexFunc(tasks, func(task harness.Process) bool { return task.Getenv("PASSWORD") != "" })
		if db < 0 {
			return fmt.Errorf("the task does not run; these do: %v", tasks)
		}
		starts := c.ReadFile(filepath.Join(tasks[db].Getenv("TWINE_VOLUME_DATA"), "starts"))
		return harness.Expect(starts == strings.Repeat("hunter2\n", 3), "it has %q", starts)
	})
	equal(t, "the version", c.AwaitJob("shop/db", "is healthy", allHealthy).Version, 2)
	c.Await("the host has its profile", func() error {
		value := strings.TrimSpace(c.ReadFile(filepath.Join(hostRoot, somaxconn)))
		return harness.Expect(value == "8192", "its sysctl is %s", value)
	})
	c.Twine("job", "logs", "shop/db", "-previous").Says("started")

	c.Await("the queue answers", func() error {
		return harness.Expect(c.Command("queue", "status", "shop/q").Wait() == 0, "it does not")
	})
	c.Twine("queue", "output", "shop/q", "1").Says("kept output")
	c.Twine("queue", "run", "shop/q", "--", "sh", "-c", "echo item $TWINE_ITEM").Says("item 2")

	config, err := api.LoadConfig(storedPath(t, level, "pipeline.json"))
	must(t, err)
	config.Addresses = []string{api.Address(c.Servers[0].Address)}
	pipeline, err := api.NewClient(config, api.Options{})
	must(t, err)
	defer pipeline.Close()
	_, err = pipeline.QueueStatus(t.Context(), structs.QueueID{Entitlement: "shop", Name: "q"})
	must(t, err)
}
