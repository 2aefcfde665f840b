package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// release is a script whose processes note in one journal when they begin and cease to
// serve. It passes whenServing only in between, and is slow to start and to stop.
func release(name string) string {
	return fmt.Sprintf(`note() { echo "$1 $TWINE_TASK_INDEX %s" >> $SHARED/journal; }
trap 'note stops; rm serving; sleep 0.3; note exits; exit' TERM
note starts; sleep 0.5; note serves; touch serving
sleep 3600 & wait`, name)
}

const whenServing = `check {
  command  = ["test", "-e", "serving"]
  interval = "300ms"
  timeout  = "1m"
}`

// journal is what the processes of releases have noted.
type journal struct {
	// serving is the release of each task that serves now.
	serving map[string]string
	// fewest is how many served at the worst moment since the first stop.
	fewest int
	starts int
}

// readJournal fails if two processes ever held one index.
func readJournal(t *testing.T, c *harness.Cluster) journal {
	t.Helper()

	read := journal{serving: map[string]string{}, fewest: structs.MaxCount}
	alive := map[string]bool{}
	for _, line := range sharedLines(c, "journal") {
		switch words := strings.Fields(line); words[0] {
		case "starts":
			equal(t, "whether another process is task "+words[1], alive[words[1]], false)
			alive[words[1]] = true
			read.starts++
		case "serves":
			read.serving[words[1]] = words[2]
		case "stops":
			delete(read.serving, words[1])
			read.fewest = min(read.fewest, len(read.serving))
		case "exits":
			alive[words[1]] = false
		}
	}
	return read
}

func (j journal) releases() []string { return slices.Sorted(maps.Values(j.serving)) }

func TestUpdateKeepsWithinTheBudget(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 2)
	fields := []string{tasks(6), whenServing, quickly, "disruption { max_unavailable = 2 }"}
	c.RunJobs(job(c, "web", release("old"), fields...)).Exits(0)

	c.RunJobs(job(c, "web", release("new"), fields...)).Exits(0).Says("version 2 is running, 6 of 6 tasks healthy")

	noted := readJournal(t, c)
	equal(t, "the fewest tasks that served", noted.fewest, 4)
	equal(t, "the number of starts", noted.starts, 12)
	equalLists(t, "the releases that serve", noted.releases(), slices.Repeat([]string{"new"}, 6))

	c.RunJobs(job(c, "web", release("new"), fields...)).Exits(0).Says("unchanged")
	equal(t, "the number of starts", readJournal(t, c).starts, 12)
}

func TestUpdateKeepsWithinTheBudgetWhenTheLeaderDies(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 2)
	fields := []string{tasks(4), whenServing, quickly}
	c.RunJobs(job(c, "web", release("old"), fields...)).Exits(0)
	leader := c.Leader()

	update := c.RunJobs(job(c, "web", release("new"), fields...))
	c.Await("the update has begun", func() error {
		return harness.Expect(readJournal(t, c).starts > 4, "no new task has started")
	})
	leader.Kill()
	update.Exits(0)

	noted := readJournal(t, c)
	equal(t, "the fewest tasks that served", noted.fewest, 3)
	equal(t, "the number of starts", noted.starts, 8)
	equalLists(t, "the releases that serve", noted.releases(), slices.Repeat([]string{"new"}, 4))
}

func TestBrokenUpdateHaltsAndTakesItsFix(t *testing.T) {
	t.Parallel()

	for name, broken := range map[string]struct {
		script  string
		fields  string
		phrases []string
	}{
		"crash": {
			script:  crashing,
			fields:  oneRestart + "\nupdate { auto_revert = false }",
			phrases: []string{"halted", "exited with code 3", "| no such table: users"},
		},
		"failing check": {
			script:  idle,
			fields:  "update {\ndeadline = \"3s\"\nauto_revert = false\n}",
			phrases: []string{"halted", "not healthy within the deadline", "check"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.Start(t, 1, 2)
			c.RunJobs(job(c, "web", release("old"), tasks(3), whenServing, quickly)).Exits(0)

			update := c.RunJobs(job(c, "web", broken.script, tasks(3), whenServing, broken.fields))
			update.Exits(1).Says(broken.phrases...)
			c.Twine("job", "status", "web").Says(broken.phrases...)
			c.Throughout(pastEveryTimeout/5, "the other tasks are left alone", func() error {
				releases := readJournal(t, c).releases()
				return harness.Expect(slices.Equal(releases, []string{"old", "old"}), "%v serve", releases)
			})

			c.RunJobs(job(c, "web", release("fixed"), tasks(3), whenServing, quickly)).Exits(0)
			noted := readJournal(t, c)
			equal(t, "the fewest tasks that served", noted.fewest, 2)
			equalLists(t, "the releases that serve", noted.releases(), slices.Repeat([]string{"fixed"}, 3))
		})
	}
}

func TestRestartKeepsWithinTheBudget(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 2)
	c.RunJobs(job(c, "web", release("only"), tasks(3), whenServing, quickly)).Exits(0)
	first := c.Job("web")

	c.Twine("job", "restart", "web", "-index", "1")
	second := c.Job("web")
	for i, task := range second.Tasks {
		equal(t, "whether a task has a new process", processOf(t, c, task).PID != first.Tasks[i].PID, i == 1)
	}

	c.Twine("job", "restart", "web")
	for i, task := range c.Job("web").Tasks {
		equal(t, "whether a task has a new process", processOf(t, c, task).PID != second.Tasks[i].PID, true)
		equal(t, "the restarts after a failure", task.Restarts, 0)
	}

	noted := readJournal(t, c)
	equal(t, "the fewest tasks that served", noted.fewest, 2)
	equal(t, "the number of starts", noted.starts, 7)
}
