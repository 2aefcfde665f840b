package monitoring

import (
	"slices"
	"syscall"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

// awaitFindings waits until the warnings and worse are these, each "TYPE SUBJECT". The machine's own disk may be low.
func awaitFindings(c *harness.Cluster, want ...string) structs.Checkup {
	var checkup structs.Checkup
	c.Await("the findings", func() error {
		check := c.Command("operator", "check", "-json")
		if check.Wait(); check.Stdout() == "" {
			return harness.Expect(false, "%s", check)
		}
		checkup = structs.Checkup{}
		check.Decode(&checkup)

		var got []string
		for _, finding := range checkup.Findings {
			for _, subject := range finding.Subjects {
				if finding.Severity != structs.SeverityNotice && finding.Type != "server-disk-low" {
					got = append(got, finding.Type+" "+subject.Name)
				}
			}
		}
		slices.Sort(got)
		return harness.Expect(slices.Equal(got, slices.Sorted(slices.Values(want))), "they are %q, want %q", got, want)
	})
	return checkup
}

func TestCheckFollowsAClusterThatLosesItsServers(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 1)
	first, second, third := c.Servers[0], c.Servers[1], c.Servers[2]

	if checkup := awaitFindings(c); checkup.Groups[0].Tolerance != 1 || checkup.Servers[2].DiskSize == 0 || checkup.Machines != 1 {
		t.Errorf("the checkup is %+v", checkup)
	}
	c.Twine("operator", "check", "-fail-on", "critical").Says("CAN-LOSE", "checked 3 servers, 1 machine and 0 jobs")
	c.Command("operator", "check", "-fail-on", "ok").Exits(2).Says("notice, warning or critical")

	// A server that hangs still takes connections.
	c.Dial(first)
	third.Signal(syscall.SIGSTOP)
	awaitFindings(c, "no-tolerance root", "no-tolerance "+root.FirstShard, "server-away "+third.Name)
	c.Command("operator", "check").Exits(1).Says("WARNING server-away", third.Address, "twine server remove")

	second.Kill()
	checkup := awaitFindings(c, "no-leader root", "no-leader "+root.FirstShard, "server-away "+second.Name, "server-away "+third.Name)
	if checkup.Severity != structs.SeverityCritical || checkup.Groups[0].Tolerance != -1 {
		t.Errorf("with no leader, the checkup is %+v", checkup)
	}
	c.Command("operator", "check", "-fail-on", "critical").Exits(1).Says("CRITICAL no-leader", "1 of 3 voters answer")

	if metrics := first.Metrics(); metrics[`twine_findings{severity="critical",type="no-leader"}`] != 2 ||
		metrics[`twine_raft_failure_tolerance{group="root"}`] != -1 || metrics[`twine_servers{state="away"}`] != 2 {
		t.Errorf("with no leader, the metrics are %v", metrics)
	}

	// A bundle has all that the one server knows.
	third.Kill()
	c.Twine("operator", "debug", "-out", "down.zip", "-cpu-profile", "0s").Says("it lacks servers/" + second.Name + "/metrics.txt")
	if files := unzip(t, c, "down.zip"); files["servers/"+first.Name+"/goroutine.pprof"] == "" || files["machines.json"] == "" {
		t.Errorf("with no leader, the bundle has %s", files["manifest.json"])
	}

	second.Start()
	third.Start()
	awaitFindings(c)
}

func TestCheckFindsAFullDiskAndAMachineThatIsDown(t *testing.T) {
	t.Parallel()
	harness.NeedRoot(t, "mount a small disk")

	c := harness.Start(t, 1, 1)
	small := c.NewServer("small")
	small.MountDisk(200)
	c.Add(small)
	c.AwaitWhole()

	c.Agents[0].PowerOff()
	awaitFindings(c, "server-disk-full small", "no-tolerance root", "no-tolerance "+root.FirstShard, "machines-down "+c.Agents[0].Name)
}
