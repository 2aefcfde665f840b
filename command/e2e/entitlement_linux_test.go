package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// filling is the fields of a job in an entitlement, each of whose tasks fills a machine.
func filling(entitlement string, count int) string {
	return fmt.Sprintf("entitlement = %q\ncount = %d\nresources {\ncpu = 2\nmemory = \"32MiB\"\n}\n%s", entitlement, count, quickly)
}

func apply(c *harness.Cluster, text string, flags ...string) *harness.Program {
	return c.Command(append([]string{"entitlement", "apply", c.WriteFile("entitlements.hcl", text)}, flags...)...)
}

// awaitOwners waits until `machine list` gives each entitlement so many machines, and those run its processes and no others.
func awaitOwners(c *harness.Cluster, want map[string]int, jobs map[string]string) {
	c.Await(fmt.Sprint("the machines' owners are ", want), func() error {
		var machines []structs.MachineSummary
		c.Twine("machine", "list", "-json").Decode(&machines)

		got := map[string]int{}
		for _, machine := range machines {
			got[machine.Entitlement]++
			for _, process := range c.Member(machine.Name).Tasks() {
				if job := process.Getenv("TWINE_JOB"); job != jobs[machine.Entitlement] {
					return fmt.Errorf("%s of %q runs %q", machine.Name, machine.Entitlement, job)
				}
			}
		}
		return harness.Expect(maps.Equal(got, want), "they are %v", got)
	})
}

func TestTwoEntitlementsTradeMachines(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 3)
	jobs := map[string]string{"day": "web", "night": "crunch"}

	both := `entitlement "day" {
  idle_timeout = "1h"
  quota { machines = 3 }
}
entitlement "night" {
  idle_timeout = "2s"
  quota { machines = 2 }
}`
	apply(c, both).Exits(1).Says("-overbook")
	apply(c, both, "-overbook").Exits(0)
	awaitOwners(c, map[string]int{"": 3}, jobs)

	c.RunJobs(job(c, "web", idle, filling("day", 3))).Exits(0)
	c.RunJobs(job(c, "crunch", idle, filling("night", 2)), "-detach").Exits(0)
	c.Twine("job", "status", "night/crunch").Says("held by other entitlements")
	awaitOwners(c, map[string]int{"day": 3}, jobs)

	// Day would keep an idle machine for an hour, so these go only because night waits.
	c.Twine("job", "scale", "day/web", "1")
	c.AwaitJob("night/crunch", "is healthy", allHealthy)
	awaitOwners(c, map[string]int{"day": 1, "night": 2}, jobs)

	c.Twine("job", "scale", "night/crunch", "1")
	awaitOwners(c, map[string]int{"day": 1, "night": 1, "": 1}, jobs)

	c.Leader().Kill()
	c.Twine("job", "scale", "day/web", "3", "-detach")
	c.Twine("job", "delete", "night/crunch")
	c.AwaitJob("day/web", "is healthy", allHealthy)
	awaitOwners(c, map[string]int{"day": 3}, jobs)
	equal(t, "the number of processes", len(c.Tasks()), 3)

	c.Command("entitlement", "delete", "day").Exits(1).Says("has jobs (web)")
	c.Twine("entitlement", "delete", "night")
}

func TestOneJobRunsInTwoRegionsWithinEachQuota(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 0)
	for _, region := range []string{"east", "east", "east", "west", "west"} {
		c.AddAgent("-topology", "region="+region)
	}
	c.AwaitWhole()

	search := func(east int) string {
		return fmt.Sprintf(`entitlement "search" {
  recall_deadline = "0s"
  quota {
    region   = "east"
    machines = %d
  }
  quota {
    region = "west"
    cpu    = 2
  }
}`, east)
	}
	awaitRegions := func(want ...string) {
		t.Helper()
		c.Await(fmt.Sprint("the processes are in ", want), func() error {
			var got []string
			for _, agent := range c.Agents {
				for range agent.Tasks() {
					got = append(got, c.AwaitMachine(agent, structs.MachineReady).Facts.Topology.Region)
				}
			}
			return harness.Expect(slices.Equal(got, want), "they are in %v", got)
		})
	}

	apply(c, search(2)).Exits(0)
	c.RunJobs(job(c, "web", idle, filling("search", 4)), "-detach").Exits(0)
	status := c.AwaitJob("search/web", "has three tasks", func(now structs.JobStatus) bool { return now.Healthy == 3 })
	awaitRegions("east", "east", "west")

	reasons := []string{"beyond the quota of search in east (machines 2)", "beyond the quota of search in west (cpu 2)"}
	equal(t, "the last task's state", status.Tasks[3].State, structs.TaskPending)
	c.Twine("job", "status", "search/web").Says(reasons...)
	c.Twine("job", "explain", "search/web").Says(append(reasons, "raise the quota of search in east")...)

	apply(c, search(3)).Exits(0)
	awaitRegions("east", "east", "east", "west")
	c.AwaitJob("search/web", "is healthy", allHealthy)

	apply(c, search(1)).Exits(1).Says("search/web", "-shrink")
	equal(t, "the number of processes after a refusal", len(c.Tasks()), 4)
	apply(c, search(1), "-shrink").Exits(0)
	awaitRegions("east", "west")
}

func TestARecallHonoursTheBorrowersBudget(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 3)
	apply(c, `entitlement "guest" {
  quota { machines = 1 }
}
entitlement "owner" {
  quota { machines = 2 }
}`).Exits(0)

	c.RunJobs(job(c, "web", idle, filling("guest", 3), "borrow = true")).Exits(0)
	c.RunJobs(job(c, "db", idle, filling("owner", 2)), "-detach").Exits(0)
	c.AwaitJob("owner/db", "has one task", func(now structs.JobStatus) bool { return now.Healthy == 1 })

	running := func(job string) int {
		return len(slices.DeleteFunc(c.Tasks(), func(process harness.Process) bool { return process.Getenv("TWINE_JOB") != job }))
	}
	c.Throughout(5*time.Second, "the guest loses no second task", func() error {
		return harness.Expect(running("web") == 2, "it has %d", running("web"))
	})
	c.Twine("job", "status", "guest/web").Says("max_unavailable is 1")
	c.Twine("job", "status", "owner/db").Says("being recalled")
	c.Twine("machine", "list").Says("draining")

	// On a machine that the owner has no quota left for, the first task runs again, and that frees the budget for the second.
	c.AddAgent()
	c.AwaitJob("owner/db", "is healthy", allHealthy)
	equal(t, "the guest's processes", running("web"), 2)
	checkNoEvents(t, c, "task.forced")
}

func TestPrioritiesAndGangsShareOneMachine(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	apply(c, `entitlement "lab" { parent = "default" }`).Exits(0)

	sized := "resources {\ncpu = 1\nmemory = \"32MiB\"\n}"
	script := `echo $TWINE_TASK_INDEX >> $SHARED/starts; ` + idle
	train := job(c, "train", script, sized, `entitlement = "lab"`, `type = "batch"`, "count = 2", "gang = true", "retries = 0")
	c.RunJobs(train, "-detach").Exits(0)
	awaitStarts := func(want int) {
		c.Await("the gang has started", func() error {
			return harness.Expect(len(sharedLines(c, "starts")) == want, "its starts are %v", sharedLines(c, "starts"))
		})
	}
	awaitStarts(2)

	urgent := job(c, "urgent", idle, sized, quickly, "priority = 90")
	c.Twine("job", "plan", c.WriteFile("urgent.hcl", urgent)).Says("lab/train")
	c.RunJobs(urgent).Exits(0)
	status := c.AwaitJob("lab/train", "has given way whole", func(now structs.JobStatus) bool { return now.Placed == 0 })
	if !strings.Contains(status.Waiting, "only 1 of its 2 tasks") {
		t.Fatalf("the gang waits because %q", status.Waiting)
	}

	c.Twine("job", "delete", "urgent")
	awaitStarts(4)
}
