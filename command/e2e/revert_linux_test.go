package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

const (
	crashing   = `echo "no such table: users" >&2; exit 3`
	oneRestart = "restart {\nattempts = 1\ndelay = \"100ms\"\n}"
	oneCanary  = "update {\ncanary = 1\nmin_healthy = \"200ms\"\n}"
)

func TestAVersionThatCrashesRevertsItself(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 2)
	c.RunJobs(job(c, "web", release("old"), tasks(3), whenServing, quickly)).Exits(0)

	c.RunJobs(job(c, "web", crashing, tasks(3), whenServing, oneRestart)).Exits(1).Says(
		"version 2 halted", "exited with code 3", "| no such table: users", "reverted to version 1", "3 of 3 tasks healthy")
	equalLists(t, "the releases that serve", readJournal(t, c).releases(), slices.Repeat([]string{"old"}, 3))
	equal(t, "the number of starts", readJournal(t, c).starts, 4)
	c.Twine("job", "status", "web").Says("Reverted", "exited with code 3")
	c.Twine("events", "-job", "web").Says("rollout.halted", "rollout.reverted")
	c.Command("job", "revert", "web").Exits(1).Says("reverted to version 1 already")

	c.RunJobs(job(c, "web", release("new"), tasks(3), whenServing, quickly)).Exits(0)
	c.Twine("job", "revert", "web").Says("reverting to version 3, as version 5")
	equalLists(t, "the releases that serve", readJournal(t, c).releases(), slices.Repeat([]string{"old"}, 3))
	equal(t, "the fewest tasks that served", readJournal(t, c).fewest, 2)

	var history []structs.JobVersion
	var outcomes []structs.VersionOutcome
	c.Twine("job", "history", "web", "-json").Decode(&history)
	for _, version := range history {
		outcomes = append(outcomes, version.Outcome)
	}
	equalLists(t, "the outcomes", outcomes, []structs.VersionOutcome{"proven", "proven", "proven", "reverted", "proven"})
	c.Twine("job", "history", "web").Says("Version 2, against version 1", "~ restart.attempts = 3 -> 1")
}

func TestACanaryWaitsToBePromotedOrReverts(t *testing.T) {
	t.Parallel()

	for name, kind := range map[string]string{"service": tasks(2), "fleet": "type = \"system\"\nscope = \"fleet\""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.Start(t, 1, 2)
			c.RunJobs(job(c, "web", release("old"), kind, whenServing, oneCanary)).Exits(0)

			file := c.WriteFile("new.hcl", job(c, "web", release("new"), kind, whenServing, oneCanary))
			c.Twine("job", "plan", file).Says("2 tasks would be replaced", "1 task would go first")
			update := c.Command("job", "run", file)
			c.Await("the command says what it waits for", func() error {
				return harness.Expect(strings.Contains(update.Output(), `waiting for "twine job promote default/web"`), "%s", update)
			})
			c.Twine("job", "status", "web").Says("paused, 1 of 2 updated", "twine job promote default/web", "CANARY")
			equalLists(t, "the releases that serve", readJournal(t, c).releases(), []string{"new", "old"})

			c.Twine("job", "promote", "web").Says("version 2 is running")
			update.Exits(0)

			c.RunJobs(job(c, "web", crashing, kind, whenServing, oneCanary, oneRestart)).Exits(1).Says("reverted to version 2")
			noted := readJournal(t, c)
			equalLists(t, "the releases that serve", noted.releases(), []string{"new", "new"})
			equal(t, "the fewest tasks that served", noted.fewest, 1)
		})
	}
}
