package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// logging notes each start and end of a task. It fails at once if $SHARED has a file named for its entitlement and index.
const logging = `test -e "$SHARED/$TWINE_ENTITLEMENT-$TWINE_TASK_INDEX" && exit 9
note() { echo "$1 $TWINE_TASK_INDEX/$TWINE_TASK_COUNT" >> "$SHARED/lives"; }
trap 'sleep 0.2; note end; exit' TERM; note start; while :; do sleep 0.1; done`

// checkLives fails if an index ever had two processes or if, once all had started, more than one task was down.
func checkLives(t *testing.T, c *harness.Cluster, count int) {
	t.Helper()

	live, notes := map[string]bool{}, sharedLines(c, "lives")
	for i, note := range notes {
		what, task, _ := strings.Cut(note, " ")
		twice := what == "start" && live[task]
		if live[task] = true; what == "end" {
			delete(live, task)
		}
		if twice || (i >= count && len(live) < count-1) || !strings.HasSuffix(task, fmt.Sprint("/", count)) {
			t.Fatalf("note %d is wrong: %q", i, notes)
		}
	}
}

func checkOnlyIn(t *testing.T, c *harness.Cluster, entitlement string, count int) {
	t.Helper()

	var jobs []structs.JobSummary
	c.Twine("job", "list", "-json").Decode(&jobs)
	jobs = slices.DeleteFunc(jobs, func(job structs.JobSummary) bool { return job.Name != "web" })
	if len(jobs) != 1 || jobs[0].Entitlement != entitlement || jobs[0].Healthy != count || jobs[0].Move != nil {
		t.Fatalf("the jobs are %+v", jobs)
	}

	equal(t, "the number of tasks' processes", len(c.Tasks()), count)
	for _, process := range c.Tasks() {
		equal(t, "a task's entitlement", process.Getenv("TWINE_ENTITLEMENT"), entitlement)
	}
	checkLives(t, c, count)
}

func TestAJobMovesBetweenEntitlements(t *testing.T) {
	t.Parallel()
	moveToAndFro(t, harness.Start(t, 3, 3), "first")
}

func TestAJobMovesBetweenShards(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 3)
	c.Twine("shard", "create", "second")
	awaitVoters(c, "second", 3)
	moveToAndFro(t, c, "second")
}

// moveToAndFro moves a job between default and entitlements in the shard.
func moveToAndFro(t *testing.T, c *harness.Cluster, shard string) {
	apply(c, "entitlement \"search\" {\nquota { machines = 1 }\n}\n"+
		"entitlement \"tiny\" {\nparent = \"search\"\nquota { memory = \"64MiB\" }\n}").Exits(0)
	c.Twine("entitlement", "migrate", "search", "-shard", shard).Says("is in shard " + shard)

	// Under root, each entitlement's tasks have a user of their own.
	must(t, os.Chmod(c.WriteFile(filepath.Join(c.Shared, "lives"), ""), 0o666))
	web := job(c, "web", logging, tasks(3), `update { min_healthy = "1s" }`, "restart { attempts = 0 }", `near "db" { weight = 1 }`)
	c.RunJobs(web + job(c, "db", idle, tasks(0))).Exits(0)

	checkRefused(t, c.Command("job", "move", "web", "-to", "nowhere"), "nowhere")
	checkRefused(t, c.Command("job", "move", "web", "-to", "tiny"), "2 of 3 tasks", "quota", "-force")
	checkNoEvents(t, c, "job.moving", "task.stopping")

	// A task that fails in its new entitlement halts the move, which is then turned back.
	for index := range 3 {
		c.WriteFile(filepath.Join(c.Shared, fmt.Sprint("tiny-", index)), "")
	}
	c.Command("job", "move", "web", "-to", "tiny", "-force").Exits(1).Says("the move halted with 1 of 3 moved", "keeps failing", "job db")
	c.Twine("job", "status", "web").Says("from default to tiny, 1 of 3 moved")
	checkRefused(t, c.Command("job", "scale", "web", "5"), "is moving from default to tiny")
	checkRefused(t, c.RunJobs(web), "is moving from default to tiny")
	c.Twine("job", "move", "web", "-to", "default").Says("tiny/web: moved to default/web")
	checkOnlyIn(t, c, "default", 3)

	// A new leader goes on from where the old one was.
	moving := c.Command("job", "move", "web", "-to", "search").Says(`Set entitlement = "search"`)
	c.Leader().Kill()
	moving.Exits(0).Says("moved to search/web", "3 of 3 tasks healthy")
	checkOnlyIn(t, c, "search", 3)

	c.Command("job", "move", "search/web", "-to", "default", "-timeout", "100ms").Exits(3).Says("The change goes on")
	c.Twine("job", "delete", "search/web").Says("deleted")
	equal(t, "the number of tasks' processes", len(c.Tasks()), 0)
	for _, name := range []string{"default/web", "search/web"} {
		checkRefused(t, c.Command("job", "status", name), "does not exist")
	}
}
