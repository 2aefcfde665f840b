package e2e

import (
	"testing"

	"github.com/twine/twine/command/e2e/harness"
)

func TestBadNeighboursAreNamedPlannedApartAndPlacedApart(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	c.WriteFile("packed.hcl", `entitlement "default" { policy = "pack" }`)
	c.Twine("entitlement", "apply", c.Dir+"/packed.hcl")

	c.RunJobs(job(c, "scan", idle, quickly, `interference { heavy_on = ["disk"] }`) +
		job(c, "web", idle, quickly, `interference { latency_sensitive = true }`)).Exits(0)
	c.Twine("job", "status", "scan").Says("heavy on disk (declared)")
	c.Twine("job", "explain", "web").Says("The job is latency-sensitive (declared).", "NEIGHBOUR", "default/scan")

	second := c.AddAgent()
	c.AwaitWhole()
	c.Twine("entitlement", "rebalance", "default").Says("default/scan[0]", "interference", "tasks parted from bad neighbours 1")

	c.Twine("job", "restart", "web")
	c.Twine("job", "explain", "web").Says("No other job on " + second.Name + " interferes with it.")
}
