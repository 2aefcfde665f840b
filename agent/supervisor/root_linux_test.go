package supervisor

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/driver/cgroup"
	"github.com/twine/twine/structs"
)

func newRootMachine(t *testing.T, options ...func(*Config)) *machine {
	t.Helper()
	needRoot(t)
	m := newMachine(t, options...)
	if info := m.Info(); !info.Root || info.Cgroups == "" {
		t.Skipf("needs writable cgroups: %s", info.NoCgroupsReason)
	}
	return m
}

func readFile(t testing.TB, dir, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return strings.TrimSpace(string(content))
}

func TestRootEnforcesLimits(t *testing.T) {
	m := newRootMachine(t)
	t.Logf("cgroups are %s", m.Info().Cgroups)
	spec := shell("busy", "while :; do :; done")
	spec.Spec.Resources.CPUMax = structs.Core / 5
	pid := m.running(m.start(spec)).PID
	groups, own := cgroupsOf(t, pid), cgroupsOf(t, m.Info().PID)

	want := map[string]string{
		"cpu.weight": "50", "cpu.max": "20000 100000", "pids.max": "8192",
		"memory.max": "67108864", "memory.swap.max": "0",
	}
	if m.Info().Cgroups == cgroup.V1 {
		want = map[string]string{
			"cpu.shares": "512", "cpu.cfs_quota_us": "20000", "cpu.cfs_period_us": "100000", "pids.max": "8192",
			"memory.limit_in_bytes": "67108864", "memory.swappiness": "0",
		}
	} else {
		groups = map[string]string{"cpu": groups[""], "memory": groups[""], "pids": groups[""]}
	}
	for file, value := range want {
		controller, _, _ := strings.Cut(file, ".")
		if got := readFile(t, groups[controller], file); got != value {
			t.Errorf("%s is %s, want %s", file, got, value)
		}
		if got := readFile(t, groups[controller], "cgroup.procs"); got != fmt.Sprint(pid) {
			t.Errorf("the %s group holds %q, want only %d", controller, got, pid)
		}
	}

	eventually(t, "the kernel throttles the task", func() bool {
		return !strings.Contains(readFile(t, groups["cpu"], "cpu.stat"), "nr_throttled 0\n")
	})
	if len(own) == 0 {
		t.Error("the supervisor is still in its agent's cgroups")
	}
}

func TestRootKillsAllOfATaskThatRunsOutOfMemory(t *testing.T) {
	m := newRootMachine(t)
	const hog = "dd if=/dev/zero of=/dev/null bs=100M count=1"
	const message = "ran out of memory (limit 64MiB)"

	wantExit(t, m.ended(m.start(shell("main", "exec "+hog))), structs.ExitOutOfMemory, 137, message)
	wantExit(t, m.ended(m.start(shell("child", hog+"; sleep 600"))), structs.ExitOutOfMemory, 137, message)
	wantExit(t, m.ended(m.start(shell("killed", "kill -KILL $$"))), structs.ExitByItself, 137, "killed by SIGKILL")

	adopted := m.start(shell("adopted", "echo in $PWD;"+waitFor("go")+";"+hog+"; sleep 600"))
	dir := m.printed(adopted, "in ")
	m.running(adopted)
	m.crash()
	m.connect()
	touch(t, dir, "go")
	if exit := m.ended(adopted); exit.Cause != structs.ExitOutOfMemory {
		t.Errorf("got %+v", exit)
	}
}

func TestRootGivesEachEntitlementAUser(t *testing.T) {
	m := newRootMachine(t)
	placement := uint64(0)
	as := func(entitlement, user, script string) RunSpec {
		placement++
		spec := shell("who", script)
		spec.Task.Entitlement, spec.Run.Placement, spec.Spec.User = entitlement, placement, user
		return spec
	}
	const who = "echo $(id -u) $(id -G) $(stat -c %u:%g .)"

	wantLines(t, m.output(as("first", "", who)), "70000 70000 70000:70000")
	wantLines(t, m.output(as("second", "", who)), "70001 70001 70001:70001")
	wantLines(t, m.output(as("first", "nobody", who)), "65534 65534 65534:65534")

	m.crash()
	must(t, os.WriteFile(filepath.Join(m.config.Dir, usersDir, "70000"), []byte{0}, 0o600))
	m.connect()
	wantLines(t, m.output(as("third", "", who)), "70002 70002 70002:70002")
	wantLines(t, m.output(as("second", "", who)), "70001 70001 70001:70001")

	theirs := m.output(as("second", "", "pwd"))[0]
	wantLines(t, m.output(as("third", "", "ls "+theirs+" 2>/dev/null || echo denied")), "denied")

	hidden := as("second", "", "")
	hidden.Spec.Command = []string{filepath.Join(filepath.Dir(m.config.Dir), "program")}
	must(t, os.Symlink("/bin/sh", hidden.Spec.Command[0]))
	wantExit(t, m.ended(m.start(hidden)), structs.ExitStartFailed, noCode, "denied to the task's user (uid 70001)")
}

func TestRootPutsDirectoriesWhereTasksCanReachThem(t *testing.T) {
	const where = `cd / && cd "$TWINE_TASK_DIR" && pwd`
	closed := newRootMachine(t)
	if dir := closed.output(shell("where", where))[0]; !strings.HasPrefix(dir, outsideRoot+"/") {
		t.Errorf("under a closed parent, got %s", dir)
	}
	if info, err := os.Stat(filepath.Dir(closed.config.Dir)); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the parent became %v (%v)", info, err)
	}

	parent, err := os.MkdirTemp("/tmp", "twine-test-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(parent)) })
	must(t, os.Chmod(parent, 0o755))
	open := newRootMachine(t, func(config *Config) { config.Dir = filepath.Join(parent, "supervisor") })
	if dir := open.output(shell("where", where))[0]; !strings.HasPrefix(dir, parent+"/") {
		t.Errorf("under an open parent, got %s", dir)
	}
}

func TestRootReportsAnUnkillableProcess(t *testing.T) {
	m := newRootMachine(t, impatient)
	// A process that the v1 freezer holds does not act on SIGKILL, like one in a hung system call.
	freezer := filepath.Join("/sys/fs/cgroup/freezer", fmt.Sprint("twine-test-", os.Getpid()))
	if err := os.Mkdir(freezer, 0o755); err != nil {
		t.Skipf("needs the cgroup v1 freezer: %v", err)
	}
	set := func(file, value string) { must(t, os.WriteFile(filepath.Join(freezer, file), []byte(value), 0)) }

	key := m.start(withStopTimeout(program("stuck", "sleep", "600"), time.Millisecond))
	t.Cleanup(func() {
		set("freezer.state", "THAWED")
		m.stop(key)
		eventually(t, "the freezer is removed", func() bool { return os.Remove(freezer) == nil })
	})
	set("cgroup.procs", fmt.Sprint(m.running(key).PID))
	set("freezer.state", "FROZEN")
	eventually(t, "the task is frozen", func() bool { return readFile(t, freezer, "freezer.state") == "FROZEN" })

	must(t, m.Stop(m.context(), key, structs.ExitStopped, ""))
	m.await(key, "unkillable", func(s RunState) bool { return s.Unkillable && s.Phase == PhaseStopping })
	wantCode(t, m.Forget(m.context(), key), structs.CodeConflict)
	wantLines(t, m.output(shell("other", "echo fine")), "fine")

	set("freezer.state", "THAWED")
	m.await(key, "ended", func(s RunState) bool { return s.Phase == PhaseEnded && !s.Unkillable })
}

func TestRootSurvivesAFullDisk(t *testing.T) {
	m := newRootMachine(t, func(config *Config) {
		disk := filepath.Dir(config.Dir)
		must(t, unix.Mount("tmpfs", disk, "tmpfs", 0, "size=4m,mode=0700"))
		t.Cleanup(func() { must(t, unix.Unmount(disk, unix.MNT_DETACH)) })
	})
	// More than a pipe holds, so that a task which was held up would never get past it.
	spec := shell("chatty", "echo in $PWD;"+waitFor("full")+"; yes $(seq 50) | head -n 12000; touch flooded;"+
		waitFor("freed")+"; echo again; exec sleep 600")
	spec.Spec.Logs.MaxSize = 3 * structs.MiB
	key := m.start(spec)
	dir := m.printed(key, "in ")
	m.running(key)

	ballast := filepath.Join(m.config.Dir, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 4<<20), 0o600); err == nil {
		t.Fatal("the disk did not fill up")
	}
	touch(t, dir, "full")
	eventually(t, "the task has written it all", func() bool { return exists(filepath.Join(dir, "flooded")) })
	wantExit(t, m.ended(m.start(program("new", "true"))), structs.ExitStartFailed, noCode, "no space left on device")

	must(t, os.Remove(ballast))
	touch(t, dir, "freed")
	m.printed(key, "again")
	if !slices.ContainsFunc(m.log(key), func(line structs.LogLine) bool {
		return strings.Contains(line.Problem, "lines were dropped")
	}) {
		t.Error("the log does not tell of the dropped lines")
	}
}

// A server that detaches takes a new session, loses its parent and overwrites its environment.
func TestNginxLogsAndCannotDetach(t *testing.T) {
	if _, err := exec.LookPath("/usr/sbin/nginx"); err != nil {
		t.Skip("needs nginx")
	}
	m := newMachine(t)
	key := m.start(shell("nginx", `
		echo "error_log /dev/stderr notice; pid $PWD/pid; events {}" > conf
		nginx -e /dev/stderr -c $PWD/conf || exit
		until [ -s pid ]; do sleep 0.02; done
		echo master $(cat pid); echo in $PWD;`+waitFor("go")))

	master := m.printedPID(key, "master ")
	eventually(t, "nginx logs", func() bool { return strings.Contains(fmt.Sprint(m.lines(key)), "start worker") })
	touch(t, m.printed(key, "in "), "go")
	wantExit(t, m.ended(key), structs.ExitByItself, 0, "")
	wantAlive(t, false, master)
}
