package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
)

// startDev runs the manual's example in a development cluster, and a job of the user's own from a second terminal.
func startDev(t *testing.T, c *harness.Cluster) *harness.Program {
	t.Helper()

	file := example(t, "hello.hcl")
	dev := c.Command("agent", "-dev", "-bind", harness.RandomAddress(), file, "-var", "greeting=Ahoy")
	dev.Says("2 of 2 tasks healthy", "In another terminal")

	c.Twine("job", "logs", "hello").Says("[0] Ahoy from task 0", "[1] Ahoy from task 1")
	c.RunJobs(job(c, "mine", `(setsid sleep 3600 &); `+idle, quickly)).Exits(0)
	c.Twine("job", "list").Says("hello", "mine")
	return dev
}

func cgroupsOf(processes []harness.Process) []string {
	var dirs []string
	for _, process := range processes {
		dirs = append(dirs, process.Cgroups()...)
	}
	return dirs
}

func checkRemoved(t *testing.T, paths []string) {
	t.Helper()

	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			t.Fatalf("%s is left", path)
		}
	}
}

func TestDevLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	dev := startDev(t, c)
	cgroups := cgroupsOf(c.Processes())
	equal(t, "whether there are cgroups", len(cgroups) > 0, os.Geteuid() == 0)

	dev.Signal(syscall.SIGINT)
	dev.Exits(0)

	equalLists(t, "the processes that are left", c.Processes(), nil)
	checkRemoved(t, cgroups)
	temporary, err := filepath.Glob(filepath.Join(c.Temp, "*"))
	must(t, err)
	equalLists(t, "the temporary files", temporary, nil)
	must(t, filepath.WalkDir(c.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			t.Errorf("%s is left", path)
		}
		return err
	}))

	c.Command("job", "list").Exits(1).Says("twine login")
}

func TestKilledDevLeavesNoTask(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	dev := startDev(t, c)
	processes := c.Processes()
	cgroups := cgroupsOf(processes)

	dev.Kill()
	c.AwaitGone(processes...)
	checkRemoved(t, cgroups)
	c.Command("job", "list").Exits(1).Says("twine login")
}
