package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/fsm"
)

var writeFixtures = flag.Bool("write-fixtures", false, "store the data dirs and snapshot of this feature level, if it has none")

// storedFleet is what the stored cluster holds. Its keys and tokens were made for this test, and open nothing else.
// Its CA ends after ten years, as a user's would who never rotated it.
const storedFleet = `
entitlement "shop" {
  profile = "tuned"
  allow   = ["host_command", "delegate"]
  quota { machines = 1 }
}
entitlement "reports" {
  parent = "shop"
  quota { cpu = 0.5 }
}`

// storedJob notes its secret at each start.
const storedJob = `
job "db" {
  entitlement = "shop"
  command     = ["/bin/sh", "-c", "echo $PASSWORD >> $TWINE_VOLUME_DATA/starts; echo started; exec sleep 3600"]
  secret_env  = { PASSWORD = "password" }
  env         = { RELEASE = "%d" }
  port "sql" {}
  volume "data" {}
  update { min_healthy = "100ms" }
}`

const storedBatch = `
job "once" {
  entitlement = "reports"
  type        = "batch"
  command     = ["/bin/echo", "reported"]
}`

const somaxconn = "proc/sys/net/core/somaxconn"

func storedPath(t *testing.T, level int, kind string) string {
	path, err := filepath.Abs(fmt.Sprintf("testdata/level-%d.%s", level, kind))
	must(t, err)
	return path
}

func storedAgent(t *testing.T, c *harness.Cluster) (agent *harness.Member, hostRoot string) {
	hostRoot = t.TempDir()
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(hostRoot, somaxconn)), 0o755))
	must(t, os.WriteFile(filepath.Join(hostRoot, somaxconn), []byte("4096\n"), 0o644))

	return c.NewAgent("agent1", "-host-root", hostRoot, "-topology", poweredRack, "-label", "disk=ssd", "-cpu", "8", "-memory", "16GiB",
		"-volume-space", "10GiB", "-power-idle", "60W", "-power-peak", "300W"), hostRoot
}

// storeCluster uses a cluster, and stores what it answers, its snapshot, and its data dirs as a power cut leaves them.
func storeCluster(t *testing.T) {
	path := func(kind string) string { return storedPath(t, fsm.FeatureLevel, kind) }
	if _, err := os.Stat(path("snap")); err == nil {
		return // A release may have written it.
	}

	c := harness.Start(t, 1, 0)
	agent, _ := storedAgent(t, c)
	c.Add(agent)
	c.AwaitWhole()
	useStoredCluster(c)

	must(t, os.WriteFile(path("pipeline.json"), []byte(c.ReadFile("pipeline.json")), 0o600))
	storeAnswers(t, c, path("answers.json"))
	c.Twine("operator", "snapshot", "save", path("snap"))

	c.Servers[0].PowerOff()
	agent.PowerOff()
	for kind, member := range map[string]*harness.Member{"server": c.Servers[0], "agent": agent} {
		runTar(t, "-czf", path(kind+".tar.gz"), "--numeric-owner", "-C", member.DataDir, ".")
	}
}

// useStoredCluster leaves nothing that time will take away.
func useStoredCluster(c *harness.Cluster) {
	limitRack(c, `limit = "400W"`).Exits(0)
	c.Twine("profile", "apply", c.WriteFile("profile.hcl", `profile "tuned" { sysctl = { "net.core.somaxconn" = 8192 } }`))
	c.Twine("entitlement", "apply", c.WriteFile("shop.hcl", storedFleet))
	c.Twine("token", "create", "pipeline", "-role", "deployer", "-entitlement", "shop", "-no-expiry", "-out", "pipeline.json")
	c.Piped(strings.NewReader("hunter2"), "secret", "put", "shop/password").Exits(0)

	c.RunJobs(fmt.Sprintf(storedJob, 1) + storedBatch).Exits(0)
	restartFromSnapshot(c)
	c.Twine("shard", "create", "second")
	c.Twine("entitlement", "migrate", "shop", "-shard", "second")
	c.RunJobs(fmt.Sprintf(storedJob, 2)).Exits(0)

	c.Twine("queue", "create", "shop/q")
	c.Twine("queue", "run", "shop/q", "--", "echo", "kept output")
}

// restartFromSnapshot leaves each group's directory as it is on a server that has run for long: with a snapshot, and a log after it.
func restartFromSnapshot(c *harness.Cluster) {
	server := c.Servers[0]
	c.Twine("operator", "snapshot", "save", "early.snap")
	server.Kill()
	server.Wipe()

	c.Twine("operator", "snapshot", "restore", "early.snap", "-data-dir", server.DataDir)
	server.Start()
	useFilesOf(c, server)
	resumeOnceReported(c)
}

func resumeOnceReported(c *harness.Cluster) {
	c.Await("the machine has reported", func() error {
		return harness.Expect(c.Command("operator", "resume").Wait() == 0, "it has not")
	})
}

func runTar(t *testing.T, arguments ...string) {
	if output, err := exec.CommandContext(t.Context(), "tar", arguments...).CombinedOutput(); err != nil {
		t.Fatalf("tar: %v: %s", err, output)
	}
}
