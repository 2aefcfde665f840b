package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

// agentHost runs real twine processes with an address, a home and a temporary directory of their own.
type agentHost struct {
	t         *testing.T
	address   string
	dir, temp string
}

func newAgentHost(t *testing.T) *agentHost {
	t.Parallel()
	address := fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(254), rand.IntN(256), 2+rand.IntN(253))
	return &agentHost{t: t, address: address, dir: t.TempDir(), temp: t.TempDir()}
}

func (h *agentHost) path(name string) string { return filepath.Join(h.dir, name) }

func (h *agentHost) command(arguments ...string) *exec.Cmd {
	cmd := exec.Command("twine", arguments...) // TestMain has put this binary first on the PATH.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + h.path("home"), "TMPDIR=" + h.temp}
	return cmd
}

// run runs a command to its end, and fails unless it exits with code and prints want.
func (h *agentHost) run(code int, want string, arguments ...string) string {
	h.t.Helper()
	cmd := h.command(arguments...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || !strings.Contains(string(output), want) {
		h.t.Fatalf("%q: got %v and\n%s\nwant exit %d and %q", arguments, err, output, code, want)
	}
	return string(output)
}

// start starts `twine agent` and waits until it has printed want. It returns
// the pid, and a function that sends a signal and expects a clean exit.
func (h *agentHost) start(want string, arguments ...string) (pid int, stop func(syscall.Signal)) {
	h.t.Helper()
	log, err := os.CreateTemp(h.dir, "log")
	if err != nil {
		h.t.Fatal(err)
	}
	defer log.Close()
	output := func() string {
		content, _ := os.ReadFile(log.Name())
		return string(content)
	}

	cmd := h.command(append([]string{"agent", "-bind", h.address}, arguments...)...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		h.t.Fatal(err)
	}

	stop = func(signal syscall.Signal) {
		if cmd.ProcessState != nil {
			return
		}
		if err := errors.Join(cmd.Process.Signal(signal), cmd.Wait()); err != nil {
			h.t.Errorf("the agent ended with %v:\n%s", err, output())
		}
	}
	h.t.Cleanup(func() { stop(syscall.SIGTERM) })

	for deadline := time.Now().Add(time.Minute); !strings.Contains(output(), want); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) || strings.Contains(output(), "Error: ") {
			h.t.Fatalf("the agent did not print %q:\n%s", want, output())
		}
	}
	return cmd.Process.Pid, stop
}

func (h *agentHost) tasks(job string) []structs.TaskStatus {
	h.t.Helper()
	var status structs.JobStatus
	output := h.run(0, "", "job", "status", job, "-json")
	if err := json.Unmarshal([]byte(output), &status); err != nil || len(status.Tasks) == 0 {
		h.t.Fatalf("no tasks, %v, in\n%s", err, output)
	}
	return status.Tasks
}

func (h *agentHost) wantNoTemporaryFiles() {
	h.t.Helper()
	if left, err := os.ReadDir(h.temp); err != nil || len(left) > 0 {
		h.t.Errorf("left behind: %v, %v", left, err)
	}
}

// parentOf returns the parent of a live process, and 0 for one that has exited.
func parentOf(pid int) int {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < 2 || fields[0] == "Z" {
		return 0
	}
	parent, _ := strconv.Atoi(fields[1])
	return parent
}

const exampleDir = "../website/examples/"

func TestAgentDevRunsTheExamplesAndLeavesNothing(t *testing.T) {
	h := newAgentHost(t)
	_, stop := h.start("job status hello", "-dev",
		exampleDir+"hello.hcl", exampleDir+"batch.hcl", exampleDir+"system.hcl")

	h.run(0, "Hello from task 1", "job", "logs", "hello")
	h.run(0, "part 3 is 1250050000", "job", "logs", "sum")

	var processes []int
	for _, task := range append(h.tasks("hello"), h.tasks("load")...) {
		if parentOf(task.PID) == 0 {
			t.Fatalf("task %+v has no process", task)
		}
		processes = append(processes, task.PID, parentOf(task.PID))
	}

	stop(syscall.SIGINT)
	for _, pid := range processes {
		if parentOf(pid) != 0 {
			t.Errorf("process %d outlived the cluster", pid)
		}
	}
	h.wantNoTemporaryFiles()
	h.run(exitFailure, "no cluster is set up", "job", "list")
}

func TestAgentDevRunsTheNginxExample(t *testing.T) {
	if _, err := os.Stat("/usr/sbin/nginx"); err != nil {
		t.Skip("needs nginx")
	}
	h := newAgentHost(t)
	h.start("job status nginx", "-dev", exampleDir+"nginx.hcl", "-var", "count=1")

	task := h.tasks("nginx")[0]
	port := strconv.Itoa(task.Ports["http"])
	response, err := http.Get("http://" + net.JoinHostPort(task.Address, port))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()

	if body, _ := io.ReadAll(response.Body); string(body) != "Hello from nginx on port "+port+"\n" {
		t.Errorf("got %q", body)
	}
}

func TestAgentDevFailsBeforeItStarts(t *testing.T) {
	h := newAgentHost(t)
	h.run(exitFailure, `bad.hcl:1:11: unknown field "comand"`,
		"agent", "-dev", "-bind", h.address, writeAgentFile(t, "bad.hcl", `job "a" { comand = ["x"] }`))

	taken, err := net.ListenPacket("udp", net.JoinHostPort(h.address, strconv.Itoa(structs.GossipPort)))
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()

	h.run(exitFailure, "port 7648 on "+h.address+" is already in use", "agent", "-dev", "-bind", h.address)
	h.wantNoTemporaryFiles()
}

func TestAgentDataDirsAcrossStarts(t *testing.T) {
	h := newAgentHost(t)
	first, second, token := h.path("first"), h.path("second"), h.path("server.token")
	other := *h
	other.address = h.address[:strings.LastIndexByte(h.address, '.')] + ".1"

	h.run(exitUsage, "would found a new cluster", "agent", "-server", "-data-dir", first, "-token-file", token)
	pid, stop := h.start("server is ready", "-server", "-data-dir", first, "-name", "first")
	h.run(exitFailure, fmt.Sprintf("locked by another twine agent (pid %d)", pid),
		"agent", "-server", "-data-dir", first)

	// A join that is refused leaves the data dir free for the right flags.
	if err := os.Rename(filepath.Join(first, "server.token"), token); err != nil {
		t.Fatal(err)
	}
	join := []string{"-data-dir", second, "-name", "second", "-join", h.address, "-token-file", token}
	h.run(exitUsage, "joining needs -token-file", "agent", "-data-dir", second, "-join", h.address)
	h.run(exitFailure, "token", append([]string{"agent", "-bind", other.address}, join...)...)

	// Under nohup the agent would ignore SIGHUP too, unless this process catches it.
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)

	_, stopSecond := other.start("server is ready", append(join, "-server")...)
	stopSecond(syscall.SIGHUP)
	if err := os.Remove(token); err != nil {
		t.Fatal(err)
	}
	_, stopSecond = other.start("server is ready", append(join, "-server")...)

	stopSecond(syscall.SIGTERM)
	stop(syscall.SIGTERM)
	h.run(exitFailure, "belongs to a server", append([]string{"agent", "-bind", other.address}, join...)...)
}
