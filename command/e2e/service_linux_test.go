package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

const withPort = `port "http" {}`

// awaitEndpoints takes the endpoints' indexes, with a "?" on each that is unconfirmed.
func awaitEndpoints(c *harness.Cluster, name, want string) {
	c.Await(fmt.Sprintf("the endpoints of %s are %q", name, want), func() error {
		var service structs.Service
		c.Twine("service", "status", name, "-json").Decode(&service)
		return harness.Expect(indexesOf(service) == want, "they are %+v", service)
	})
}

func indexesOf(service structs.Service) string {
	var indexes []string
	for _, endpoint := range service.Endpoints {
		if indexes = append(indexes, fmt.Sprint(endpoint.Index)); endpoint.Unconfirmed {
			indexes[len(indexes)-1] += "?"
		}
	}
	return strings.Join(indexes, " ")
}

// followed returns each list that "twine service status -follow -json" has printed.
func followed(t *testing.T, follower *harness.Program) (lists []string) {
	t.Helper()

	for line := range strings.Lines(follower.Stdout()) {
		if strings.HasSuffix(line, "\n") {
			var service structs.Service
			must(t, json.Unmarshal([]byte(line), &service))
			lists = append(lists, indexesOf(service))
		}
	}
	return lists
}

func TestLostContactNeverRemovesAServicesLastEndpoint(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 2)
	before := spreadJob(t, c, "count = 2", withPort, `resources { memory = "600MiB" }`)
	first, second := c.Member(before.status.Tasks[0].Machine), c.Member(before.status.Tasks[1].Machine)

	c.Twine("service", "list").Says("web   default      http   2")
	c.Twine("service", "status", "web").Says(fmt.Sprintf("%s:%d", first.Address, before.status.Tasks[0].Ports["http"]))
	follower := c.Command("service", "status", "web", "-follow", "-json").Says(`"endpoint_count":2`)

	first.Freeze()
	awaitEndpoints(c, "web", "1")
	second.Freeze()
	follower.Says(`"unconfirmed":true`)
	c.Twine("service", "status", "web").Says("UNCONFIRMED")

	c.Servers[0].Kill()
	follower.Says("the last endpoints stand")
	c.Servers[0].Start()
	first.Thaw()
	second.Thaw()
	c.Await("the follower has both tasks again", func() error {
		lists := followed(t, follower)
		return harness.Expect(lists[len(lists)-1] == "0 1", "it has had %q", lists)
	})

	follower.Signal(syscall.SIGINT)
	if lists := followed(t, follower.Exits(0)); slices.Contains(lists, "") {
		t.Fatalf("the follower has had %q", lists)
	}
}

func TestATaskThatIsNotReadyLeavesTheListAndOnlyOneThatIsDeadIsRestarted(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)

	const check = "check {\ncommand = [\"sh\", \"-c\", %q]\ninterval = \"100ms\"\ntimeout = \"1m\"\nfailures = 1\n%s\n}"
	ready := fmt.Sprintf(check, "test ! -e $SHARED/busy", "")
	alive := fmt.Sprintf(check, "test -e alive", "restart_after = \"200ms\"\nstart_grace = \"5m\"")
	c.RunJobs(job(c, "web", "sleep 2; touch alive; "+idle, tasks(1), withPort, ready, alive, quickly)).Exits(0)
	before := takeSnapshot(t, c, "web")
	equal(t, "the restarts of a slow start", before.status.Tasks[0].Restarts, 0)

	busy := c.WriteFile(filepath.Join(c.Shared, "busy"), "")
	awaitEndpoints(c, "web", "")
	c.Throughout(pastEveryTimeout/10, "the task is left alone", before.sameProcesses)
	must(t, os.Remove(busy))
	awaitEndpoints(c, "web", "0")

	must(t, os.Remove(filepath.Join(before.processes[0].Getenv("TWINE_TASK_DIR"), "alive")))
	status := c.AwaitJob("web", "has restarted", func(now structs.JobStatus) bool { return now.Tasks[0].Restarts == 1 && allHealthy(now) })
	equal(t, "the cause of the exit", status.Tasks[0].LastExit.Cause, structs.ExitCheckFailed)
}

func TestBothNamesOfAJobThatMovesHaveAllItsEndpoints(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 3)
	c.Twine("entitlement", "apply", c.WriteFile("search.hcl", "entitlement \"search\" {\nquota { machines = 1 }\n}"))
	c.RunJobs(job(c, "web", idle, tasks(2), withPort, `update { min_healthy = "1s" }`, `stop_delay = "200ms"`)).Exits(0)
	follower := c.Command("service", "status", "web", "-follow", "-json").Says(`"endpoint_count":2`)

	move := c.Command("job", "move", "web", "-to", "search")
	follower.Says(`"moving_to":"search"`)
	move.Exits(0)
	awaitEndpoints(c, "search/web", "0 1")

	if lists := followed(t, follower.Exits(1).Says("did you mean search/web")); slices.Contains(lists, "") {
		t.Fatalf("the follower has had %q", lists)
	}
}
