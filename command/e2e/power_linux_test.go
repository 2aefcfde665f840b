package e2e

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

const poweredRack = "east/dc1/msb1/row1/rack1"

func limitRack(c *harness.Cluster, fields string, flags ...string) *harness.Program {
	file := fmt.Sprintf("power_domain %q {\n%s\n}\n", poweredRack, fields)
	return c.Piped(strings.NewReader(file), append([]string{"power", "apply", "-"}, flags...)...)
}

// addPoweredAgent adds one that sees none of this machine's sensors.
func addPoweredAgent(t *testing.T, c *harness.Cluster, flags ...string) *harness.Member {
	return c.AddAgent(append(flags, "-topology", poweredRack, "-power-idle", "60W", "-power-peak", "300W", "-host-root", t.TempDir())...)
}

func TestARackLimitHoldsTasksBackUntilItIsRaised(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	server := c.AddServer()
	addPoweredAgent(t, c)
	addPoweredAgent(t, c)
	c.AwaitWhole()

	limitRack(c, `limit = "100W"`).Exits(1).Says("100W, is below the 120W that its machines draw when idle", "-force")
	limitRack(c, `limit = "250W"`).Exits(0).Says("created")
	c.RunJobs(job(c, "web", idle, quickly, "count = 5", "resources {", `power = "40W"`, `memory = "32MiB"`, "}"), "-detach").Exits(0)
	c.AwaitJob("web", "has three tasks", func(web structs.JobStatus) bool { return web.Healthy == 3 })
	c.Twine("job", "explain", "web").Says("power domain "+poweredRack, "240W of 250W is reserved")
	equal(t, "the processes", len(c.Tasks()), 3)
	equal(t, "the reserved watts", server.Metrics()[`twine_power_reserved_watts{domain="`+poweredRack+`"}`], 240)

	limitRack(c, `limit = "400W"`).Exits(0).Says("updated")
	c.AwaitJob("web", "is healthy", allHealthy)
	if tree := c.Twine("power", "status").Stdout(); !regexp.MustCompile(`rack1 +2 +400W +120W +320W +\d+W +estimated`).MatchString(tree) {
		t.Errorf("the tree is\n%s", tree)
	}
	c.Twine("power", "status", "-machine", "agent1").Says("60W when idle and 300W at its peak (stated)")

	client := c.NewClient(server)
	must(t, client.PostPowerReadings(t.Context(), structs.PostPowerReadingsRequest{Readings: []structs.PowerReading{{Path: poweredRack,
		Watts: 333 * structs.Watt}}}, api.WriteOptions{}))
	c.Await("the meter counts", func() error {
		tree := c.Twine("power", "status").Stdout()
		return harness.Expect(regexp.MustCompile(`rack1 .* measured`).MatchString(tree), "%s", tree)
	})
	if server.Metrics()[`twine_power_drawn_watts{domain="`+poweredRack+`",source="measured"}`] == 0 {
		t.Error("no metric has the measured draw")
	}
	c.Twine("power", "delete", poweredRack)
	c.Twine("events", "-type", "power").Says("power.updated", "power.deleted")
}

// hasQuota reports whether a process's cgroup caps its CPU.
func hasQuota(t *testing.T, pid int) bool {
	groups, err := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
	must(t, err)

	path := "/sys/fs/cgroup" + strings.TrimSpace(strings.TrimPrefix(string(groups), "0::")) + "/cpu.max"
	if v1 := regexp.MustCompile(`(?m)^\d+:(cpu(?:,cpuacct)?):(.*)$`).FindStringSubmatch(string(groups)); v1 != nil {
		path = "/sys/fs/cgroup/" + v1[1] + v1[2] + "/cpu.cfs_quota_us"
	}
	quota, err := os.ReadFile(path)
	must(t, err)
	return !strings.HasPrefix(string(quota), "max") && !strings.HasPrefix(string(quota), "-1")
}

// The machine offers half a core, so that any share of a busy one is its full load.
func TestALoweredLimitThrottlesOnlyTheLeastImportantTask(t *testing.T) {
	harness.NeedRoot(t, "cap a task's CPU")
	c := harness.New(t)
	server := c.AddServer()
	agent := addPoweredAgent(t, c, "-cpu", "0.5")
	c.AwaitWhole()

	const busy = "while :; do :; done"
	limitRack(c, `limit = "1kW"`).Exits(0)
	c.RunJobs(job(c, "low", busy, quickly, "priority = 10") + job(c, "high", "while :; do sleep 0.1; done", quickly, "priority = 90")).Exits(0)
	low, high := c.Job("low").Tasks[0].PID, c.Job("high").Tasks[0].PID
	awaitQuota := func(what string, want bool) {
		c.Await(what, func() error {
			if hasQuota(t, high) {
				t.Fatal("the important task is capped")
			}
			return harness.Expect(hasQuota(t, low) == want, "not yet")
		})
	}
	awaitDraw := func(what string, holds func(structs.PowerStatus) bool) {
		c.Await(what, func() error {
			tree, _, err := c.NewClient(server).PowerDomains(t.Context(), structs.PowerQuery{}, api.ReadOptions{})
			return harness.Expect(err == nil && holds(tree[len(tree)-1]), "%+v: %v", tree, err)
		})
	}
	awaitDraw("the rack draws more than it will be allowed", func(rack structs.PowerStatus) bool { return rack.Drawn > 220*structs.Watt })

	limitRack(c, `limit = "200W"`).Exits(0)
	lowered := time.Now()
	awaitQuota("the task is throttled", true)
	t.Logf("throttled %s after the limit was lowered", time.Since(lowered).Round(time.Millisecond))
	awaitDraw("the rack is within its limit", func(rack structs.PowerStatus) bool { return rack.Drawn <= rack.Limit && rack.Capped == 1 })
	c.Twine("job", "top", "low").Says("POWER-CAP")
	equal(t, "whether the important task is shown with a cap", strings.Contains(c.Twine("job", "top", "high").Stdout(), "POWER-CAP"), false)

	// With no server it keeps its cap, also through its own restart.
	server.Kill()
	agent.Stop()
	agent.Start().Says("the agent has started")
	awaitQuota("the cap stands", true)

	server.Start()
	c.AwaitWhole()
	limitRack(c, `limit = "1kW"`).Exits(0)
	awaitQuota("the cap is released", false)
	equal(t, "the process", c.Job("low").Tasks[0].PID, low)
	c.Twine("events", "-type", "power").Says("power.capped")
}

func TestTheRebalancerEmptiesAMachineThroughTheGate(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 2)
	apply := func(mode string) {
		file := fmt.Sprintf("entitlement \"default\" {\nrebalance = %q\nidle_timeout = \"1s\"\n}\n", mode)
		c.Piped(strings.NewReader(file), "entitlement", "apply", "-").Exits(0)
	}

	// Each job is made to take its own machine, and then let go.
	gate := `task_control { command = ["/bin/sh", "-c", "test -e $SHARED/go"] }`
	c.RunJobs(job(c, "one", idle, quickly, gate, `require = ["name == 'agent1'"]`) +
		job(c, "two", idle, quickly, gate, `require = ["name == 'agent2'"]`)).Exits(0)
	c.RunJobs(job(c, "one", idle, quickly, gate) + job(c, "two", idle, quickly, gate)).Exits(0)
	c.Twine("entitlement", "rebalance", "default").Says("empty", "1 move in all: machines freed 1", `rebalance = "act"`)

	apply("suggest")
	c.Await("the plan is announced", func() error {
		return harness.Expect(len(c.Events(structs.EventQuery{Type: "rebalance.suggested"})) == 1, "not yet")
	})

	apply("act")
	c.Await("a controller is asked", func() error {
		one, two := c.Job("one").Tasks[0].Operation, c.Job("two").Tasks[0].Operation
		asked := cmp.Or(one, two, &structs.Operation{})
		return harness.Expect(asked.Cause == structs.CauseRebalance && !asked.Started, "%+v", asked)
	})
	c.WriteFile(c.Shared+"/go", "")
	c.Await("a machine has gone back to the pool", func() error {
		return harness.Expect(len(c.Events(structs.EventQuery{Type: "machine.released"})) == 1, "not yet")
	})

	one, two := c.AwaitJob("one", "is healthy", allHealthy), c.AwaitJob("two", "is healthy", allHealthy)
	equal(t, "the machine", one.Tasks[0].Machine, two.Tasks[0].Machine)
	c.Twine("entitlement", "rebalance", "default").Says("No move")
}

func TestTheRebalancerSwapsMachinesBetweenEntitlements(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 0)
	apply := func(name, mode string) {
		file := fmt.Sprintf("entitlement %q {\nrebalance = %q\nquota { machines = 2 }\n}\n", name, mode)
		c.Piped(strings.NewReader(file), "entitlement", "apply", "-").Exits(0)
	}

	// Each fills an MSB of its own, and so would lose all with it.
	for name, mode := range map[string]string{"red": "off", "blue": "act"} {
		for _, number := range []string{"1", "2"} {
			c.Add(c.NewAgent(name+number, "-topology", "msb="+name, "-cpu", "1"))
		}
		c.AwaitWhole()
		apply(name, mode)
		c.RunJobs(job(c, name, idle, quickly, `entitlement = "`+name+`"`, "count = 2", "resources { cpu = 0.8 }")).Exits(0)
	}
	c.Twine("entitlement", "rebalance", "blue").Says("No move")
	c.Twine("entitlement", "rebalance", "red").Says("blue", "spread", "1 swap in all", "jobs better spread 1")

	apply("red", "act")
	for _, name := range []string{"red/red", "blue/blue"} {
		c.Await(name+" is in both MSBs", func() error {
			tasks := c.Job(name).Tasks
			apart := strings.HasPrefix(tasks[0].Machine, "red") != strings.HasPrefix(tasks[1].Machine, "red")
			return harness.Expect(apart && tasks[0].Healthy && tasks[1].Healthy, "%+v", tasks)
		})
	}
	equal(t, "the swapped machines", len(c.Events(structs.EventQuery{Type: "machine.swapped"})), 2)
	c.Twine("entitlement", "rebalance", "red").Says("No move")
}
