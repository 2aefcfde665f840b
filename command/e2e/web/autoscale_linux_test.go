package web

import (
	"testing"

	"github.com/twine/twine/command/e2e/harness"
)

func TestAJobsPagesShowWhyItGrewAndWhatItHasUsed(t *testing.T) {
	c := harness.Start(t, 1, 1)
	c.RunJobs(`job "mailer" {
  command = ["/bin/sleep", "3600"]
  port "only" { static = 21999 } # Only one task finds a machine, so the recommendation is not applied.
  rightsize { observe = "10s" }
  autoscale {
    min = 2
    max = 5
    metric "backlog" {
      target  = 100
      max_age = "1h"
    }
  }
}`, "-detach").Exits(0)
	c.Twine("job", "metric", "mailer", "backlog", "250")

	b := newBrowser(t, c)
	b.signIn("jobs/default/mailer")
	b.press(".tabs", "Autoscale")
	b.sees("main", "Tasks, from 2 to 5", "2 → 3", "backlog is 250 in all, and the target is 100 a task")
	b.inspect("job-autoscale")

	b.press(".tabs", "Usage")
	b.sees("main", "Past memory of a task", "Recommended requests", "32 MiB")
	b.inspect("job-usage-history")
}
