package supervisor

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/structs"
)

// cgroupsOf returns the directories of a process's cgroups that a supervisor made, by controller list.
func cgroupsOf(t testing.TB, pid int) map[string]string {
	t.Helper()
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
	must(t, err)

	dirs := map[string]string{}
	for line := range strings.Lines(string(content)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		dir := filepath.Join("/sys/fs/cgroup", fields[1], fields[2])
		if strings.HasPrefix(fields[2], "/twine-") && exists(dir) {
			for controller := range strings.SplitSeq(fields[1], ",") {
				dirs[controller] = dir
			}
		}
	}
	return dirs
}

func TestEveryWayOfEndingLeavesNothing(t *testing.T) {
	ways := map[string]func(*machine){
		"shutdown":   func(m *machine) { must(m.t, m.Shutdown(m.context())) },
		"agent gone": func(m *machine) { m.Close() },
		"wiped": func(m *machine) {
			m.Close()
			must(m.t, os.RemoveAll(filepath.Dir(m.config.Dir)))
		},
	}
	for name, end := range ways {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, func(config *Config) { config.Ephemeral = name == "agent gone" })
			key := m.start(shell("web", brood+"echo in $PWD; wait"))
			dir, processes := m.printed(key, "in "), append(m.broodOf(key), m.running(key).PID)
			left := []string{filepath.Dir(dir), filepath.Join(m.config.Dir, recordPath(runName(key)))}
			for _, group := range cgroupsOf(t, processes[0]) {
				left = append(left, filepath.Dir(group))
			}

			end(m)
			awaitDeath(t, m.Info().PID)
			wantAlive(t, false, processes...)
			for _, path := range left {
				if exists(path) {
					t.Errorf("%s is left", path)
				}
			}
		})
	}
}

func TestEphemeralShutdownDoesNotWaitOutAStopTimeout(t *testing.T) {
	m := newMachine(t, func(config *Config) { config.Ephemeral = true })
	key := m.start(withStopTimeout(shell("stubborn", "trap '' TERM; echo pid $$; exec sleep 600"), time.Hour))
	pid := m.printedPID(key, "pid ")

	must(t, m.Shutdown(m.context()))
	wantAlive(t, false, pid)
}

func TestSupervisorStaysOnlyWhileItIsNeeded(t *testing.T) {
	m := newMachine(t, impatient)
	key := m.start(shell("batch", "echo in $PWD;"+waitFor("go")))
	dir := m.printed(key, "in ")
	m.Close()

	// A second supervisor, whose agent left later, is the clock.
	idle := newMachine(t, impatient)
	idle.Close()
	awaitDeath(t, idle.Info().PID)
	wantAlive(t, true, m.Info().PID)

	touch(t, dir, "go")
	awaitDeath(t, m.Info().PID)
	m.connect()
	wantExit(t, m.ended(key), structs.ExitByItself, 0, "")
}

func TestSIGTERMLeavesTheRunsToTheNextSupervisor(t *testing.T) {
	m := newMachine(t)
	key := m.start(program("web", "sleep", "600"))
	pid := m.running(key).PID

	m.Close()
	must(t, syscall.Kill(m.Info().PID, syscall.SIGTERM))
	awaitDeath(t, m.Info().PID)
	m.connect()
	if m.running(key).PID != pid || !alive(pid) {
		t.Errorf("process %d was not adopted", pid)
	}
}

func TestOneSupervisorServesALongPath(t *testing.T) {
	config := Config{Dir: filepath.Join(t.TempDir(), strings.Repeat("long", 50))}

	pids := make([]int, 4)
	var racers sync.WaitGroup
	for i := range pids {
		racers.Go(func() {
			client, err := Connect(t.Context(), config)
			if err != nil {
				t.Error(err)
				return
			}
			pids[i] = client.Info().PID
			client.Close()
		})
	}
	racers.Wait()

	m := newMachine(t, func(own *Config) { *own = config })
	for _, pid := range pids {
		if pid != m.Info().PID {
			t.Errorf("got supervisors %v and %d, want one", pids, m.Info().PID)
		}
	}

	// One that is started by hand leaves at once, and spares the first one's socket.
	must(t, exec.CommandContext(m.context(), "/proc/self/exe", "supervisor", config.Dir).Run())
	if session, err := unix.Getsid(m.Info().PID); err != nil || session != m.Info().PID {
		t.Errorf("the supervisor is in session %d (%v), want its own", session, err)
	}
	if info, err := os.Stat(filepath.Join(config.Dir, socketFile)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got socket %v (%v), want mode 0600", info, err)
	}
}

func TestAgentThatDoesNotReadHoldsUpNothing(t *testing.T) {
	m := newMachine(t)
	conn, err := dial(m.context(), m.config.Dir)
	must(t, err)
	defer func() { _ = conn.Close() }()
	_, err = conn.Write([]byte(`{"hello":{"version":99,"from_the_future":true}}` + "\n"))
	must(t, err)

	// Together these overflow the socket's buffer.
	for index := range 4 {
		spec := program("bulky", "true")
		spec.Task.Index, spec.Meta = index, make([]byte, 128<<10)
		m.output(spec)
	}

	var first message
	if err := newMessageReader(conn).read(&first); err != nil || first.Hello == nil && first.State == nil {
		t.Errorf("the newer agent got %+v and error %v", first, err)
	}
}

func TestOnlyRootRunsAsAnotherUser(t *testing.T) {
	m := newMachine(t)
	spec := program("who", "id", "-u")
	spec.Spec.User = "root"

	if os.Geteuid() == 0 {
		wantLines(t, m.output(spec), "0")
	} else {
		wantExit(t, m.ended(m.start(spec)), structs.ExitStartFailed, noCode, `cannot run a task as user "root"`)
		if info := m.Info(); info.Root || info.Cgroups != "" || info.NoCgroupsReason == "" {
			t.Errorf("got %+v, want no limits and a reason", info)
		}
	}

	spec.Task.Job, spec.Spec.User = "unknown", "nonesuch"
	wantExit(t, m.ended(m.start(spec)), structs.ExitStartFailed, noCode, `no user "nonesuch"`)
}

// TestRootRerunsAllWithoutRoot covers, in one run as root, the machines that have no cgroups.
func TestRootRerunsAllWithoutRoot(t *testing.T) {
	needRoot(t)
	const nobody = 65534
	dir, err := os.MkdirTemp("", "twine-test-")
	must(t, err)
	defer func() { must(t, os.RemoveAll(dir)) }()
	must(t, os.Chown(dir, nobody, nobody))

	binary, err := os.ReadFile("/proc/self/exe")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "test"), binary, 0o755))

	t.Parallel()
	command := exec.Command(filepath.Join(dir, "test"), "-test.v", "-test.skip", "^Test(Root|Guest)")
	command.Dir, command.Env = dir, []string{"PATH=" + driver.SystemPath, "TMPDIR=" + dir}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := command.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: TestOnlyRootRunsAsAnotherUser") {
		t.Fatalf("%v\n%s", err, output)
	}
}
