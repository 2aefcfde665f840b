package e2e

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

func TestABusyClusterIsUpgradedAndRolledBackWithNoTaskRestarted(t *testing.T) {
	t.Parallel()
	harness.NeedProgram(t, "nginx", "nginx-light")
	c := harness.Start(t, 3, 2)
	next := c.NextBuild()
	c.Twine("shard", "create", "second")
	c.RunJobs(nginx(t, c, "only", quickly)).Exits(0)
	before, requests, writes := takeSnapshot(t, c, "web"), startLoad(t, c, "web"), startWrites(t, c)

	replace(c, next, c.Servers[0])
	c.Twine("operator", "upgrade", "status").Says(harness.NextVersion, "versions differ")
	checkRefused(t, c.Command("operator", "upgrade", "finalize"), "upgrade or remove it first")
	replace(c, next, c.Servers[1:]...)
	c.Twine("operator", "upgrade", "status").Says("Some agents do not run")
	replace(c, next, c.Agents...)
	awaitAdvice(c, "upgrade finalize")
	before.checkUndisturbed(t)

	replace(c, "", slices.Concat(c.Agents, c.Servers)...)
	awaitAdvice(c, fmt.Sprintf("level is %d. Every member runs", fsm.FeatureLevel))
	before.checkUndisturbed(t)

	replace(c, next, slices.Concat(c.Servers, c.Agents)...)
	last := c.Servers[2]
	last.Stop()
	c.Command("operator", "upgrade", "status", "-wait", "-timeout", "1s").Exits(3).Says("does not answer", "Stop no other server")
	checkRefused(t, c.Command("operator", "upgrade", "finalize"), last.Name, "does not answer")
	waiting := c.Command("operator", "upgrade", "status", "-wait").Says("Waiting for " + last.Name)
	last.Start()
	waiting.Exits(0)
	c.Twine("operator", "upgrade", "finalize").Says(fmt.Sprintf("from %d to %d", fsm.FeatureLevel, fsm.FeatureLevel+1))
	c.Twine("operator", "upgrade", "finalize").Says("already")
	equal(t, "the events", len(c.Events(structs.EventQuery{Type: "cluster.upgraded"})), 1)

	checkTooNew(t, c, last)
	last.Binary = next
	last.Start()
	c.Twine("operator", "upgrade", "status", "-wait", "-timeout", "1m").Says("Every member runs " + harness.NextVersion)

	before.checkUndisturbed(t)
	checkNoEvents(t, c, "machine.down", "task.stopping")
	requests.stop()
	t.Logf("%d requests were served, and %d writes acknowledged", requests.sent.Load(), writes())
	if first := requests.firstFailure.Load(); first != nil {
		t.Fatalf("a request failed: %v", *first)
	}
}

// replace restarts members with another binary, one at a time, as the manual says.
func replace(c *harness.Cluster, binary string, members ...*harness.Member) {
	for _, member := range members {
		member.Stop()
		member.Binary = binary
		member.Start()
		if slices.Contains(c.Servers, member) {
			c.Twine("operator", "upgrade", "status", "-wait", "-timeout", "1m")
		}
	}
}

func awaitAdvice(c *harness.Cluster, advice string) {
	c.Await("the status says "+advice, func() error {
		status := c.Twine("operator", "upgrade", "status").Stdout()
		return harness.Expect(strings.Contains(status, advice), "%s", status)
	})
}

// startWrites puts a secret again and again. The function that ends this checks that none failed, and that each made one version.
func startWrites(t *testing.T, c *harness.Cluster) (finish func() (acknowledged int)) {
	ctx, cancel := context.WithCancel(t.Context())
	client, ended, acknowledged := c.NewClient(), make(chan error, 1), 0

	go func() {
		defer close(ended)
		for ticks := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-ticks {
			acknowledged++
			secret, err := client.PutSecret(context.WithoutCancel(ctx), "default", "counter", fmt.Append(nil, acknowledged), api.WriteOptions{})
			if err != nil || secret.Version != acknowledged {
				ended <- fmt.Errorf("write %d gave %+v: %w", acknowledged, secret, err)
				return
			}
		}
	}()

	return func() int {
		cancel()
		must(t, <-ended)
		return acknowledged
	}
}

// checkTooNew stops a server, and has this build refuse both its data dir and to join.
func checkTooNew(t *testing.T, c *harness.Cluster, server *harness.Member) {
	c.Await("the server has noted the level", func() error {
		marker := c.ReadFile(filepath.Join(server.DataDir, "twine.json"))
		return harness.Expect(strings.Contains(marker, "feature_level"), "%s", marker)
	})
	server.Stop()

	stored := digests(t, server.DataDir)
	server.Binary = ""
	checkRefused(t, server.Start(), "feature level", "run a newer version")
	if now := digests(t, server.DataDir); !maps.Equal(stored, now) {
		t.Fatalf("the data dir was\n%v\nand is\n%v", stored, now)
	}
	checkRefused(t, c.NewServer("old").Start(), "feature level", "run a newer Twine")
}

// digests has the time and the hash of each file.
func digests(t *testing.T, dir string) map[string]string {
	all := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		must(t, err)
		content, err := os.ReadFile(path)
		all[path] = fmt.Sprintf("%s %x", info.ModTime(), sha256.Sum256(content))
		return err
	}))
	return all
}

func TestALeaderThatIsStoppedHandsOverFirst(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 0)
	leader := c.RootLeader()

	leader.Stop()
	leader.Says("handed over the leadership: group=root")
	if successor := c.RootLeader(); successor == leader {
		t.Fatal("the server that has stopped still leads")
	}
}
