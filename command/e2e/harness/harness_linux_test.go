package harness

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"
)

// doomedVariable makes the test binary the program whose death is to be cleaned up after.
const doomedVariable = "TWINE_E2E_DOOMED"

func TestMain(m *testing.M) { os.Exit(Main(m.Run)) }

// traces is what a cluster has on the machine.
type traces struct {
	PIDs  []int
	Paths []string
}

// startMess runs a task that has lost its supervisor and its agent, and has a child that works elsewhere.
func startMess(t *testing.T) traces {
	t.Helper()

	c := New(t)
	c.AddServer()
	agent := c.NewAgent("agent1")
	if os.Geteuid() == 0 {
		agent.MountDisk(16)
	}
	c.Add(agent)

	c.RunJobs(`job "web" { command = ["/bin/sh", "-c", "(cd /; exec setsid sleep 3600) & exec sleep 3600"] }`).Exits(0)
	c.Await("the task has its child", func() error { return Expect(len(agent.Tasks()) == 2, "%v", agent.Tasks()) })

	left := traces{Paths: append(agent.Supervisor().Cgroups(), c.Dir)}
	for _, process := range c.Processes() {
		left.PIDs = append(left.PIDs, process.PID)
	}
	if len(left.PIDs) != 5 || len(left.Paths) > 1 != (os.Geteuid() == 0) {
		t.Fatalf("want a server, an agent, a supervisor, a task and its child, and as root their cgroups: %+v", left)
	}

	agent.Kill()
	agent.KillSupervisor()
	return left
}

func (left traces) gone() error {
	running := func(pid int) bool {
		proc, err := procfs.NewProc(pid)
		if err != nil {
			return false
		}
		stat, err := proc.Stat()
		return err == nil && stat.State != "Z"
	}
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	some := slices.ContainsFunc(left.PIDs, running) || slices.ContainsFunc(left.Paths, exists)
	return Expect(!some, "some of %+v is left", left)
}

func TestTheEndOfATestLeavesNothing(t *testing.T) {
	t.Parallel()

	var left traces
	t.Run("mess", func(t *testing.T) { left = startMess(t) })
	if err := left.gone(); err != nil {
		t.Fatal(err)
	}
}

func TestAKilledProgramLeavesNothing(t *testing.T) {
	t.Parallel()

	if os.Getenv(doomedVariable) != "" {
		left := startMess(t)
		left.Paths = append(left.Paths, workDir)
		text, _ := json.Marshal(left)
		fmt.Println(string(text))
		time.Sleep(Patience)
		return
	}

	c := New(t)
	doomed := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	doomed.Env = append(os.Environ(), doomedVariable+"=yes", binaryVariable+"="+c.binary)
	output, err := doomed.StdoutPipe()
	c.check(err)
	c.check(doomed.Start())

	line, _ := bufio.NewReader(output).ReadBytes('\n')
	c.check(doomed.Process.Kill())
	_ = doomed.Wait() // It was killed.

	var left traces
	if err := json.Unmarshal(line, &left); err != nil {
		t.Fatalf("the program said %q", line)
	}
	c.Await("the janitor has been", left.gone)
}
