package e2e

import (
	"testing"

	"github.com/twine/twine/command/e2e/harness"
)

func TestAJobThatStartsFirstNeverServesWithFewerTasks(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	fields := []string{tasks(2), whenServing, "update {\n start_first = true\n min_healthy = \"100ms\"\n}"}
	c.RunJobs(job(c, "web", release("old"), fields...)).Exits(0)

	c.RunJobs(job(c, "web", release("new"), fields...)).Exits(0).Says("version 2 is running, 2 of 2 tasks healthy")

	noted := readJournal(t, c)
	equal(t, "the fewest tasks that served", noted.fewest, 2)
	equal(t, "the number of starts", noted.starts, 5)
	equalLists(t, "the releases that serve", noted.releases(), []string{"new", "new"})
}
