package e2e

import (
	"testing"

	"github.com/twine/twine/command/e2e/harness"
)

func TestPlanShowsAChangeAndMakesNone(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 2)
	c.RunJobs(job(c, "web", "exec sleep 3600", tasks(2))).Exits(0)
	before := c.Job("web")

	changed := c.WriteFile("changed.hcl", job(c, "web", "exec sleep 7200", tasks(3)))
	c.Twine("job", "plan", changed).Exits(0).
		Says("would be updated, version 2").Says("~ count = 2 -> 3").Says("1 task would start, 2 tasks would be replaced")

	equal(t, "the rollout", c.Job("web").Rollout, before.Rollout)
	equal(t, "the version", c.Job("web").Version, 1)
}
