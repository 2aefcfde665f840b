package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
)

const betweenRegions = 80 * time.Millisecond

// startTwoRegions has two servers in the west, where root is founded, and three with two machines and a shard in the east.
func startTwoRegions(t *testing.T) *harness.Cluster {
	c := harness.NewDistant(t, betweenRegions)
	for _, name := range []string{"west1", "west2"} {
		c.Add(c.NewServer(name, "-topology", "region=west").Far())
	}
	for range 3 {
		c.AddServer("-topology", "region=east")
	}
	for range 2 {
		c.AddAgent("-topology", "region=east")
	}
	c.Dial(c.Servers[2:]...)
	c.AwaitWhole()

	if took := c.Agents[0].RoundTrip(c.Servers[0]); took < betweenRegions {
		t.Fatalf("the regions are only %v apart", took)
	}

	c.Twine("shard", "create", "east", "-region", "east")
	awaitVoters(c, "east", 3)
	return c
}

// raftCounts returns, for each server and group, a metric's value.
func raftCounts(c *harness.Cluster, prefix string) map[string]float64 {
	counts := map[string]float64{}
	for _, server := range c.Servers {
		for name, value := range server.Metrics() {
			if strings.HasPrefix(name, prefix) {
				counts[server.Name+" "+name] = value
			}
		}
	}
	return counts
}

// The test is not parallel: an election that comes of a starved process says nothing of distance.
func TestARegionPlacesWithoutRootAndNoLeaderFlaps(t *testing.T) {
	const rootCalls, terms = `twine_raft_requests_total{group="root"}`, "twine_raft_term{"
	c := startTwoRegions(t)

	beforeGrants := raftCounts(c, rootCalls)
	c.Twine("entitlement", "apply", c.WriteFile("local.hcl", `entitlement "local" {
  spare_machines = 2
  quota {
    region   = "east"
    machines = 2
  }
}`))
	c.Twine("entitlement", "migrate", "local", "-shard", "east").Says("is in shard east")
	c.Await("it has its spares", func() error {
		status, _, err := c.Client().EntitlementStatus(t.Context(), "local", api.ReadOptions{})
		return cmp.Or(err, harness.Expect(status.Held.Machines == 2, "it is %+v", status))
	})
	if maps.Equal(beforeGrants, raftCounts(c, rootCalls)) {
		t.Fatalf("the grants are not counted among the calls to root: %v", beforeGrants)
	}

	// Other packages' tests may starve the servers too, so a round with an election is tried again. With a flap, all have one.
	for round := 1; ; round++ {
		termsBefore, callsBefore := raftCounts(c, terms), raftCounts(c, rootCalls)
		placeLocally(t, c, fmt.Sprint("web", round))
		calls := raftCounts(c, rootCalls)
		writeAcrossRegions(c, 8*time.Second)

		switch termsAfter := raftCounts(c, terms); {
		case maps.Equal(termsBefore, termsAfter):
			equal(t, "the number of terms", len(termsAfter), 3*len(c.Servers))
			must(t, harness.Expect(maps.Equal(calls, callsBefore), "the calls to root went from %v to %v", callsBefore, calls))
			return
		case round == 3:
			t.Fatalf("the terms went from %v to %v", termsBefore, termsAfter)
		default:
			t.Logf("in round %d the terms went from %v to %v", round, termsBefore, termsAfter)
		}
	}
}

// placeLocally runs, grows and restarts a job, and waits for each as a user would.
func placeLocally(t *testing.T, c *harness.Cluster, name string) {
	id := "local/" + name
	c.RunJobs(job(c, name, idle, `entitlement = "local"`, tasks(2), quickly)).Exits(0)
	c.Twine("job", "scale", id, "4")
	c.Twine("job", "restart", id)

	status := c.AwaitJob(id, "is healthy", allHealthy)
	equal(t, "the number of tasks", status.Healthy, 4)
}

// writeAcrossRegions keeps root and the first shard, whose majorities span the regions, committing for many election timeouts.
func writeAcrossRegions(c *harness.Cluster, period time.Duration) {
	c.Throughout(period, "writes go on", func() error {
		c.Twine("machine", "cordon", c.Agents[0].Name)
		c.Twine("machine", "undrain", c.Agents[0].Name)
		c.RunJobs(job(c, "none", idle, tasks(0)), "-detach").Exits(0)
		return nil
	})
}
