package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// applyTuned gives the entitlement "tuned" a profile with the settings, and a quota of one machine.
func applyTuned(c *harness.Cluster, settings string) {
	path := c.WriteFile("tuned.hcl", `profile "tuned" {
`+settings+`
}
entitlement "tuned" {
  profile      = "tuned"
  idle_timeout = "0s"
  quota { machines = 1 }
}`)
	c.Twine("profile", "apply", path)
	c.Twine("entitlement", "apply", path)
}

// look starts a batch job that adds the contents of files, as one line, to $SHARED/seen. That is the first thing it does.
func look(c *harness.Cluster, entitlement, name string, files ...string) *harness.Program {
	script := fmt.Sprintf(`umask 0; echo %s $(cat %s) >> "$SHARED/seen"`, entitlement, strings.Join(files, " "))
	return c.RunJobs(job(c, name, script, `type = "batch"`, fmt.Sprintf("entitlement = %q", entitlement)))
}

// hostTree makes a host root that tasks can read, and returns the paths of the files within it.
func hostTree(t *testing.T, c *harness.Cluster, namesAndContents ...string) (root string, paths []string) {
	root = filepath.Join(c.Shared, "root")
	for i := 0; i < len(namesAndContents); i += 2 {
		paths = append(paths, c.WriteFile(filepath.Join(root, namesAndContents[i]), namesAndContents[i+1]+"\n"))
		must(t, os.Chmod(paths[len(paths)-1], 0o644))
	}
	return root, paths
}

func writeHook(t *testing.T, c *harness.Cluster, script string) string {
	path := c.WriteFile("hook", "#!/bin/sh\ncd "+c.Shared+"/root\n"+script)
	must(t, os.Chmod(path, 0o755))
	return path
}

// The agent has the default host root, so the profile must hold nothing but what its network namespace isolates.
func TestARealSysctlIsInForceForItsOwnerOnly(t *testing.T) {
	t.Parallel()
	const file = "/proc/sys/net/core/somaxconn"
	c := harness.NewSeparated(t)
	c.Grow(1, 1)
	outside := c.ReadFile(file)

	look(c, "default", "before", file).Exits(0)
	applyTuned(c, `sysctl = { "net.core.somaxconn" = 12345 }`)
	look(c, "tuned", "during", file).Exits(0)
	equal(t, "the value outside the namespace", c.ReadFile(file), outside)
	look(c, "default", "after", file).Exits(0)

	seen := sharedLines(c, "seen")
	equalLists(t, "what the tasks saw", seen, []string{seen[0], "tuned 12345", seen[0]})
	if !strings.HasPrefix(seen[0], "default ") || seen[0] == "default 12345" {
		t.Errorf("the first task saw %q", seen[0])
	}
}

// The hook kills the agent at each call that it has not seen yet, and again once it has made a change. So
// each agent gets one step further than the last, on the way to the profile and on the way back.
func TestAnAgentThatIsKilledThroughoutASwitchFinishesIt(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 0)
	root, files := hostTree(t, c, "proc/sys/vm/swappiness", "60", "first", "a", "second", "b")
	hook := writeHook(t, c, `[ $1 = can ] && exec echo first second
die() { step="$* $(echo $(cat first second proc/sys/vm/swappiness))"
  grep -qsxF "$step" ../kills || { echo "$step" >> ../kills; kill -9 $PPID; exit 1; }; }
die before "$@"
[ $1 = read ] && exec cat $2
echo "$3" > $2
die after "$@"`)

	agent := c.AddAgent("-host-root", root, "-host-hook", hook)
	c.AwaitWhole()
	applyTuned(c, `sysctl = { "vm.swappiness" = 1 }
hook = { first = "x", second = "y" }`)

	for _, entitlement := range []string{"tuned", "default"} {
		for run := look(c, entitlement, "look", files...); ; agent.Start() {
			c.Await("the job is over or the agent is dead", func() error { return harness.Expect(!run.Alive() || !agent.Alive(), "%v", run) })
			if agent.Alive() {
				run.Exits(0)
				break
			}
			agent.Wait()
		}
	}

	equalLists(t, "what the tasks saw", sharedLines(c, "seen"), []string{"tuned 1 x y", "default 60 a b"})
	if kills := sharedLines(c, "kills"); len(kills) < 12 {
		t.Errorf("the agent was killed only at %q", kills)
	} else {
		t.Logf("the agent was killed %d times: %q", len(kills), kills)
	}
	checkNoEvents(t, c, "machine.failed")
}

func TestTheServersWaitForAnAnnouncedReboot(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 0)
	root, files := hostTree(t, c, "image", "old", "proc/sys/vm/swappiness", "60", "proc/sys/kernel/random/boot_id", "first")
	hook := writeHook(t, c, `case $1 in can) echo os_image ;; read) cat image ;; *) echo "$3" > ../installed ;; esac`)
	agent := c.AddAgent("-host-root", root, "-host-hook", hook)
	c.AwaitWhole()

	applyTuned(c, `os_image = "new"
sysctl = { "vm.swappiness" = 1 }`)
	run := look(c, "tuned", "look", files...)
	c.Await("the hook has installed the image", func() error { return harness.Expect(len(sharedLines(c, "installed")) > 0, "not yet") })
	agent.PowerOff()

	c.Throughout(pastEveryTimeout, "the machine is rebooting", func() error {
		var status structs.MachineStatus
		c.Twine("machine", "status", agent.Name, "-json").Decode(&status)
		return harness.Expect(status.DownSince.IsZero() && status.Host.State == structs.HostRebooting, "it is %+v", status.Host)
	})

	hostTree(t, c, "image", "new", "proc/sys/kernel/random/boot_id", "second")
	agent.Start()
	run.Exits(0)
	equalLists(t, "what the tasks saw", sharedLines(c, "seen"), []string{"tuned new 1 second"})
}

func TestAProfileReturnsAfterARebootWithNoServer(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 0)
	root, files := hostTree(t, c, "proc/sys/vm/swappiness", "60", "proc/sys/kernel/random/boot_id", "first")
	agent := c.AddAgent("-host-root", root)
	c.AwaitWhole()
	applyTuned(c, `sysctl = { "vm.swappiness" = 1 }`)
	c.RunJobs(job(c, "web", idle, `entitlement = "tuned"`, quickly)).Exits(0)

	awaitTuned := func(what string) {
		c.Await(what, func() error { return harness.Expect(c.ReadFile(files[0]) == "1\n", "it is %q", c.ReadFile(files[0])) })
	}
	hostTree(t, c, "proc/sys/vm/swappiness", "30")
	awaitTuned("the drift is mended")
	c.Await("the drift is reported", func() error {
		status := c.Twine("machine", "status", agent.Name).Stdout()
		return harness.Expect(strings.Contains(status, `vm.swappiness is "30", not "1"`), "%s", status)
	})

	c.Servers[0].Kill()
	agent.PowerOff()
	hostTree(t, c, "proc/sys/vm/swappiness", "60", "proc/sys/kernel/random/boot_id", "second")
	agent.Start()
	awaitTuned("the profile is back")
}
