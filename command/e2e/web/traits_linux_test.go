package web

import (
	"testing"

	"github.com/twine/twine/command/e2e/harness"
)

func TestAJobsPageListsItsTraits(t *testing.T) {
	c := harness.Start(t, 1, 0)
	c.RunJobs(`job "index" {
  command = ["/opt/index"]
  resources {
    cpu       = 1
    exclusive = true
  }
  interference {
    latency_sensitive = true
    heavy_on          = ["memory_bandwidth"]
  }
}`, "-detach").Exits(0)

	b := newBrowser(t, c)
	b.signIn("jobs/default/index")
	b.sees("main", "Interference", "latency-sensitive", "heavy on memory bandwidth", "declared", "exclusive")
}
