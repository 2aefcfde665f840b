package e2e

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func awaitVoters(c *harness.Cluster, name string, voters int) {
	c.Await("the shard is ready", func() error {
		var shards []structs.Shard
		c.Twine("shard", "list", "-json").Decode(&shards)
		ready := func(shard structs.Shard) bool {
			return shard.Name == name && shard.Ready && len(shard.Servers) == voters
		}
		return harness.Expect(slices.ContainsFunc(shards, ready), "got %+v", shards)
	})
}

func TestAMigrationRestartsNoProcessAndOutlivesItsLeader(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 1)
	c.RunJobs(job(c, "web", "exec sleep 3600", tasks(2), quickly)).Exits(0)
	before := takeSnapshot(t, c, "web")

	c.Twine("shard", "create", "second").Says("Created shard second")
	awaitVoters(c, "second", 3)
	checkRefused(t, c.Command("entitlement", "migrate", "default", "-shard", "third"), `shard "third" does not exist`)

	leader := c.Leader()
	c.Twine("entitlement", "migrate", "default", "-shard", "second", "-detach")
	leader.Kill()
	c.Twine("entitlement", "migrate", "default", "-shard", "second").Says("is in shard second")
	checkRefused(t, c.Command("shard", "delete", "second"), "has entitlements (default)")

	must(t, before.sameProcesses())
	c.Twine("job", "restart", "web")
	c.Twine("events", "-type", "entitlement.migrated").Says("from shard first to second")
}

// watchJob keeps a blocked read on a job, and counts the answers that have it.
func watchJob(ctx context.Context, t *testing.T, client *api.Client, id structs.JobID, answers *atomic.Int64) {
	for options := (api.ReadOptions{}); ctx.Err() == nil; {
		_, meta, err := client.JobStatus(ctx, id, options)
		if structs.CodeOf(err) == structs.CodeNotFound && !meta.Stale {
			t.Errorf("an answer that is not marked stale: %v", err)
			return
		}
		if options.Cursor = meta.Cursor; err == nil {
			answers.Add(1)
		}
	}
}

func TestAServerThatSleepsThroughAMigrationLosesSightOfNoJob(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 0)
	c.RunJobs(job(c, "web", idle, tasks(0))).Exits(0)
	c.Twine("shard", "create", "second")
	awaitVoters(c, "second", 3)

	var answers atomic.Int64
	var watchers sync.WaitGroup
	ctx, cancel := context.WithCancel(t.Context())
	defer watchers.Wait()
	defer cancel()
	for _, server := range c.Servers {
		client := c.NewClient(server)
		watchers.Go(func() { watchJob(ctx, t, client, structs.JobID{Entitlement: "default", Name: "web"}, &answers) })
	}
	c.Await("each server has answered", func() error { return harness.Expect(answers.Load() >= 3, "%d have", answers.Load()) })

	// When it wakes, its three groups catch up in any order.
	sleeper := c.Servers[2]
	for round := range 6 {
		sleeper.Freeze()
		c.Twine("entitlement", "migrate", "default", "-shard", []string{"second", "first"}[round%2])
		sleeper.Thaw()
		c.AwaitWhole()
	}
}
