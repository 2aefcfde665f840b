package supervisor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twine/twine/agent/logs"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// patience bounds every wait. No test passes or fails by how long something took within it.
const patience = time.Minute

// TestMain lets this binary stand in for "twine supervisor".
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || !strings.HasSuffix(os.Args[1], "supervisor") {
		// The race detector would hold up each supervisor's exit for a second.
		_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
		os.Exit(m.Run())
	}

	timings := timings{idle: patience, unkillable: 10 * time.Second, tick: 50 * time.Millisecond}
	if os.Args[1] == "impatient-supervisor" {
		timings.idle, timings.unkillable = 500*time.Millisecond, 100*time.Millisecond
	}
	if err := mainWith(os.Args[2], timings); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// machine is a directory with a real supervisor process, and what a client has heard from it.
type machine struct {
	*Client
	t      testing.TB
	config Config

	mu     sync.Mutex
	states map[Key]RunState
	wholes int
}

func newMachine(t testing.TB, options ...func(*Config)) *machine {
	t.Helper()
	m := &machine{t: t, config: Config{Dir: filepath.Join(privateDir(t), "supervisor")}}
	for _, option := range options {
		option(&m.config)
	}

	m.connect()
	t.Cleanup(func() {
		m.Close()
		m.connect()
		must(t, m.Shutdown(m.context()))

		// The client would hide a supervisor's crash by starting another.
		output := readFile(t, m.config.Dir, outputFile)
		if strings.Contains(output, "DATA RACE") || strings.Contains(output, "goroutine ") {
			t.Errorf("the supervisor wrote:\n%s", output)
		}
	})
	return m
}

// privateDir is closed to other users, as a data directory under /root is.
func privateDir(t testing.TB) string {
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o700))
	return dir
}

func impatient(config *Config) {
	executable, _ := os.Executable()
	config.Command = []string{executable, "impatient-supervisor"}
}

func (m *machine) context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	m.t.Cleanup(cancel)
	return ctx
}

func (m *machine) connect() {
	m.t.Helper()
	client, err := Connect(m.context(), m.config)
	must(m.t, err)

	m.mu.Lock()
	m.Client = client
	m.mu.Unlock()
	m.hear(client, <-client.Updates())
	go func() {
		for update := range client.Updates() {
			m.hear(client, update)
		}
	}()
}

func (m *machine) hear(from *Client, update Update) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if from != m.Client {
		return
	}

	if update.Whole {
		m.states = map[Key]RunState{}
		m.wholes++
	}
	for _, state := range update.Runs {
		m.states[state.Key()] = state
	}
	for _, key := range update.Forgotten {
		delete(m.states, key)
	}
}

// crash closes the client, so that nothing restarts the supervisor, and kills that.
func (m *machine) crash() {
	m.t.Helper()
	m.Close()
	kill(m.t, m.Info().PID)
}

func (m *machine) state(key Key) (RunState, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	state, known := m.states[key]
	return state, known
}

func (m *machine) await(key Key, what string, condition func(RunState) bool) (state RunState) {
	m.t.Helper()
	eventually(m.t, fmt.Sprintf("%s is %s", key, what), func() bool {
		state, _ = m.state(key)
		if state.Exit != nil && !condition(state) {
			m.t.Fatalf("%s ended before it was %s: %+v", key, what, *state.Exit)
		}
		return condition(state)
	})
	return state
}

func (m *machine) running(key Key) RunState {
	m.t.Helper()
	return m.await(key, "running", func(s RunState) bool { return s.Phase == PhaseRunning })
}

func (m *machine) ended(key Key) structs.Exit {
	m.t.Helper()
	return *m.await(key, "ended", func(s RunState) bool { return s.Phase == PhaseEnded }).Exit
}

func shell(job, script string) RunSpec { return program(job, "sh", "-c", script) }

func program(job string, command ...string) RunSpec {
	return RunSpec{
		Task: structs.TaskID{Entitlement: "default", Job: job},
		Run:  structs.RunID{Placement: 7},
		Spec: &structs.TaskSpec{
			Command:   command,
			Resources: structs.TaskResources{CPU: structs.Core / 2, Memory: 64 * structs.MiB},
			Logs:      structs.LogLimits{MaxSize: structs.MiB},
		},
	}
}

func (m *machine) start(spec RunSpec) Key {
	m.t.Helper()
	must(m.t, m.Start(m.context(), spec))
	return spec.Key()
}

func (m *machine) stop(key Key) structs.Exit {
	m.t.Helper()
	must(m.t, m.Stop(m.context(), key, structs.ExitStopped, ""))
	return m.ended(key)
}

// output runs a task that must succeed, and returns what it printed.
func (m *machine) output(spec RunSpec) []string {
	m.t.Helper()
	key := m.start(spec)
	if exit := m.ended(key); !exit.Succeeded() {
		m.t.Fatalf("%s failed: %+v", key, exit)
	}
	return m.lines(key)
}

func (m *machine) log(key Key) (lines []structs.LogLine) {
	m.t.Helper()
	call := peer.LogsCall{Runs: []peer.TaskRun{peer.TaskRun(key)}}
	must(m.t, logs.Serve(context.Background(), LogDir(m.config.Dir), call,
		func(structs.TaskID, uint64) bool { return false },
		func(batch peer.LogBatch) error {
			lines = append(lines, batch.Lines...)
			return nil
		}))
	return lines
}

func (m *machine) lines(key Key) (texts []string) {
	m.t.Helper()
	for _, line := range m.log(key) {
		texts = append(texts, line.Text+line.Problem)
	}
	return texts
}

// printed waits for a line with the prefix, and returns the rest of it.
func (m *machine) printed(key Key, prefix string) (rest string) {
	m.t.Helper()
	eventually(m.t, fmt.Sprintf("%s prints %q", key, prefix), func() bool {
		return slices.ContainsFunc(m.lines(key), func(line string) (found bool) {
			rest, found = strings.CutPrefix(line, prefix)
			return found
		})
	})
	return rest
}

func (m *machine) printedPID(key Key, prefix string) int {
	m.t.Helper()
	pid, err := strconv.Atoi(m.printed(key, prefix))
	must(m.t, err)
	return pid
}

// waitFor is shell that waits until the test has called touch with the name.
func waitFor(name string) string { return "until [ -e " + name + " ]; do sleep 0.02; done" }

func touch(t testing.TB, dir, name string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o644))
}

func alive(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	zombie := strings.Contains(string(status), "\nState:\tZ") && strings.Contains(string(status), "\nThreads:\t1\n")
	return err == nil && !zombie
}

func kill(t testing.TB, pid int) {
	t.Helper()
	must(t, syscall.Kill(pid, syscall.SIGKILL))
	awaitDeath(t, pid)
}

func awaitDeath(t testing.TB, pid int) {
	t.Helper()
	eventually(t, fmt.Sprintf("process %d has gone", pid), func() bool { return !alive(pid) })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func needRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t testing.TB, err error, code structs.Code) {
	t.Helper()
	if structs.CodeOf(err) != code {
		t.Fatalf("got error %v (%s), want code %s", err, structs.CodeOf(err), code)
	}
}

func wantLines(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got lines %q, want %q", got, want)
	}
}

// noCode stands for an exit that has no code.
const noCode = -1

func wantExit(t testing.TB, exit structs.Exit, cause structs.ExitCause, code int, message string) {
	t.Helper()
	got := noCode
	if exit.Code != nil {
		got = *exit.Code
	}
	if exit.Cause != cause || got != code || !strings.Contains(exit.Message, message) {
		t.Fatalf("got exit %s, code %d, %q, %q; want %s, code %d, %q",
			exit.Cause, got, exit.Message, exit.LastLines, cause, code, message)
	}
}
