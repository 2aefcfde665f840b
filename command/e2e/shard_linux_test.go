package e2e

import (
	"slices"
	"testing"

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
