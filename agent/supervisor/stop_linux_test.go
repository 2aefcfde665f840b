package supervisor

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

// brood leaves children in each way that a program can, and prints their pids.
const brood = `
	sleep 600 & echo child $!
	(sleep 600 & echo orphan $!)
	(env -i setsid sh -c 'echo daemon $$; cd /; exec sleep 600 >/dev/null 2>&1' &)
`

func (m *machine) broodOf(key Key) []int {
	return []int{m.printedPID(key, "child "), m.printedPID(key, "orphan "), m.printedPID(key, "daemon ")}
}

func wantAlive(t testing.TB, want bool, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		if alive(pid) != want {
			t.Errorf("process %d: alive is %t, want %t", pid, !want, want)
		}
	}
}

func withStopTimeout(spec RunSpec, timeout time.Duration) RunSpec {
	spec.Spec.StopTimeout = new(structs.Duration(timeout))
	return spec
}

func TestStopSendsTheSignalAndKeepsTheFirstCause(t *testing.T) {
	m := newMachine(t)
	spec := shell("polite", `trap 'echo leaving; `+waitFor("go")+`; exit 5' USR1; echo in $PWD; `+waitFor("never"))
	spec.Spec.StopSignal = "SIGUSR1"
	key := m.start(spec)
	dir := m.printed(key, "in ")

	must(t, m.Stop(m.context(), key, structs.ExitCheckFailed, "the check failed"))
	must(t, m.Stop(m.context(), key, structs.ExitStopped, "too late"))
	m.await(key, "stopping", func(s RunState) bool {
		return s.Phase == PhaseStopping && s.StopCause == structs.ExitCheckFailed
	})
	m.printed(key, "leaving")
	touch(t, dir, "go")

	exit := m.ended(key)
	wantExit(t, exit, structs.ExitCheckFailed, 5, "the check failed")
	wantLines(t, exit.LastLines, "in "+dir, "leaving")
}

func TestStopKillsEverythingAfterTheTimeout(t *testing.T) {
	m := newMachine(t)
	key := m.start(withStopTimeout(shell("stubborn", "trap '' TERM;"+brood+"wait"), 50*time.Millisecond))
	children := m.broodOf(key)

	wantExit(t, m.stop(key), structs.ExitStopped, 137, "had not stopped 50ms after SIGTERM")
	wantAlive(t, false, children...)
}

func TestStopReachesAServerBehindAShell(t *testing.T) {
	m := newMachine(t)
	server := `trap "echo saved; exit" TERM; echo ready; ` + waitFor("never")
	key := m.start(withStopTimeout(shell("wrapped", "sh -c '"+server+"'; exit 9"), time.Hour))
	m.printed(key, "ready")

	wantExit(t, m.stop(key), structs.ExitStopped, 143, "stopped")
	m.printed(key, "saved")
}

func TestChildrenEndWithTheMainProcessAndNoOthers(t *testing.T) {
	m := newMachine(t)
	key := m.start(shell("parent", brood+"echo in $PWD;"+waitFor("go")))
	neighbour := m.start(shell("neighbour", brood+"wait"))
	children, others := m.broodOf(key), m.broodOf(neighbour)

	touch(t, m.printed(key, "in "), "go")
	wantExit(t, m.ended(key), structs.ExitByItself, 0, "")
	wantAlive(t, false, children...)
	wantAlive(t, true, others...)
}

func TestStopRightAfterStartLeavesNothing(t *testing.T) {
	m := newMachine(t)

	var keys []Key
	for index := range 20 {
		spec := program("brief", "sleep", "600")
		spec.Task.Index = index
		keys = append(keys, m.start(spec))
		must(t, m.Stop(m.context(), spec.Key(), structs.ExitStopped, ""))
	}
	for _, key := range keys {
		exit := m.ended(key)
		if state, _ := m.state(key); exit.Cause != structs.ExitStopped || state.PID != 0 && alive(state.PID) {
			t.Errorf("got %+v with %+v", state, exit)
		}
	}
}

func TestExecRunsBesideTheTask(t *testing.T) {
	m := newMachine(t)
	const whoami = `echo "$(id -u) $PWD $MODE" $(cat /proc/self/cgroup) > /dev/stdout`
	spec := shell("checked", whoami+"; exec sleep 600")
	spec.Spec.Env = map[string]string{"MODE": "prod"}
	key := m.start(spec)
	own := m.printed(key, "")
	m.running(key)

	result, err := m.Exec(m.context(), key, []string{"sh", "-c", whoami + "; exit 2"}, patience)
	must(t, err)
	if want := (ExecResult{Code: 2, Output: own + "\n"}); result != want {
		t.Errorf("got %+v, want %+v", result, want)
	}

	result, err = m.Exec(m.context(), key, []string{"seq", "30000"}, patience)
	if err != nil || result.Code != 0 || len(result.Output) != MaxExecOutput {
		t.Errorf("got code %d, %d bytes and error %v", result.Code, len(result.Output), err)
	}

	_, err = m.Exec(m.context(), key, []string{"/x"}, patience)
	wantCode(t, err, structs.CodeInvalid)
	m.stop(key)
	_, err = m.Exec(m.context(), key, []string{"true"}, patience)
	wantCode(t, err, structs.CodeConflict)
}

func TestExecIsKilledWithItsChildren(t *testing.T) {
	m := newMachine(t)
	key := m.start(shell("checked", brood+"echo in $PWD; wait"))
	dir, own := m.printed(key, "in "), m.broodOf(key)
	m.running(key)

	result, err := m.Exec(m.context(), key, []string{"sleep", "600"}, 20*time.Millisecond)
	if err != nil || !result.TimedOut || result.Code == 0 {
		t.Errorf("got %+v and error %v, want a timeout", result, err)
	}

	// hang returns the pid of the child of a command that never ends.
	hang := func(ctx context.Context, name string, failure chan<- error) (pid int) {
		go func() {
			script := "(sleep 600 & echo $! > " + name + "); sleep 600"
			_, err := m.Exec(ctx, key, []string{"sh", "-c", script}, time.Hour)
			failure <- err
		}()
		eventually(t, "the command has a child", func() bool {
			content, _ := os.ReadFile(filepath.Join(dir, name))
			pid = atoi(string(content))
			return strings.HasSuffix(string(content), "\n")
		})
		return pid
	}

	failure := make(chan error, 1)
	ctx, cancel := context.WithCancel(m.context())
	child := hang(ctx, "cancelled", failure)
	cancel()
	<-failure
	awaitDeath(t, child)
	wantAlive(t, true, own...)

	child = hang(m.context(), "stopped", failure)
	m.stop(key)
	wantAlive(t, false, child)
	wantCode(t, <-failure, structs.CodeConflict)
}
