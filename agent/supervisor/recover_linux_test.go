package supervisor

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/structs"
)

func atoi(text string) int {
	number, _ := strconv.Atoi(strings.TrimSpace(text))
	return number
}

// rewrite edits a run's record, and returns its path.
func (m *machine) rewrite(key Key, edit func([]byte) []byte) string {
	m.t.Helper()
	path := filepath.Join(m.config.Dir, recordPath(runName(key)))
	content, err := os.ReadFile(path)
	must(m.t, err)

	edited := edit(content)
	if bytes.Equal(edited, content) {
		m.t.Fatalf("the edit changed nothing in %s", content)
	}
	must(m.t, os.WriteFile(path, edited, 0o600))
	return path
}

func replace(pattern, with string) func([]byte) []byte {
	return func(content []byte) []byte { return regexp.MustCompile(pattern).ReplaceAll(content, []byte(with)) }
}

func TestClientReplacesAKilledSupervisor(t *testing.T) {
	m := newMachine(t)
	key := m.start(shell("web", brood+"echo in $PWD;"+waitFor("go")+"; echo after; wait"))
	before, children, first := m.running(key), m.broodOf(key), m.Info().PID

	kill(t, first)
	m.running(m.start(program("later", "sleep", "600")))
	if after := m.running(key); after.PID != before.PID || !after.StartedAt.Equal(before.StartedAt) ||
		m.Info().PID == first {
		t.Fatalf("got %+v from supervisor %d, want %+v from another than %d", after, m.Info().PID, before, first)
	}

	touch(t, m.printed(key, "in "), "go")
	m.printed(key, "after")
	if result, err := m.Exec(m.context(), key, []string{"test", "-e", "go"}, patience); err != nil || result.Code != 0 {
		t.Errorf("a command in the adopted run gave %+v and error %v", result, err)
	}

	if exit := m.stop(key); exit.Cause != structs.ExitStopped {
		t.Errorf("got %+v", exit)
	}
	wantAlive(t, false, append(children, before.PID)...)
}

func TestOutputWaitsForTheNextSupervisor(t *testing.T) {
	m := newMachine(t)
	key := m.start(shell("web", "echo in $PWD;"+waitFor("go")+"; seq 5000; touch written; exec sleep 600"))
	dir := m.printed(key, "in ")
	m.running(key)

	m.crash()
	touch(t, dir, "go")
	eventually(t, "the task has written", func() bool { return exists(filepath.Join(dir, "written")) })
	m.connect()

	m.printed(key, "5000")
	if lines := m.lines(key); len(lines) != 5001 {
		t.Errorf("got %d lines, want 5001", len(lines))
	}
}

func TestExitWhileTheAgentIsAwayKeepsItsCode(t *testing.T) {
	m := newMachine(t)
	key := m.start(shell("batch", "echo in $PWD;"+waitFor("go")+"; exit 3"))
	dir, pid := m.printed(key, "in "), m.running(key).PID

	m.Close()
	touch(t, dir, "go")
	awaitDeath(t, pid)
	m.connect()
	wantExit(t, m.ended(key), structs.ExitByItself, 3, "")
}

func TestExitWithNoSupervisorIsNeverAMadeUpSuccess(t *testing.T) {
	m := newMachine(t)
	key := m.start(shell("batch", brood+"echo in $PWD;"+waitFor("go")+"; echo last words"))
	dir, pid, children := m.printed(key, "in "), m.running(key).PID, m.broodOf(key)

	m.crash()
	touch(t, dir, "go")
	eventually(t, "the process is reaped", func() bool { return !exists(fmt.Sprint("/proc/", pid)) })
	m.connect()

	wantExit(t, m.ended(key), structs.ExitLost, noCode, "lost")
	wantAlive(t, false, children...)
	m.printed(key, "last words")
}

func TestExitThatTheDiskRefusedIsStoredLater(t *testing.T) {
	m := newMachine(t)
	key := m.start(shell("batch", "echo in $PWD;"+waitFor("go")+"; exit 3"))
	dir := m.printed(key, "in ")
	m.running(key)

	record := recordPath(runName(key))
	path := filepath.Join(m.config.Dir, record)
	must(t, os.Rename(path, path+".away"))
	touch(t, dir, "go")
	m.ended(key)
	must(t, os.Rename(path+".away", path))
	eventually(t, "the exit is stored", func() bool {
		return strings.Contains(readFile(t, m.config.Dir, record), `"exit":`)
	})

	m.crash()
	m.connect()
	wantExit(t, m.ended(key), structs.ExitByItself, 3, "")
}

func TestAdoptedExitHasItsCodeOrIsLost(t *testing.T) {
	m := newMachine(t)
	key := m.start(shell("batch", "echo in $PWD;"+waitFor("go")+"; exit 3"))
	dir := m.printed(key, "in ")
	m.running(key)

	m.crash()
	m.connect()
	touch(t, dir, "go")

	// Which of the two it is depends on the kernel, and on how soon init reaps.
	if exit := m.ended(key); exit.Cause == structs.ExitLost {
		wantExit(t, exit, structs.ExitLost, noCode, "lost")
	} else {
		wantExit(t, exit, structs.ExitByItself, 3, "exited with code 3")
	}
}

// duringInit returns a run whose second init step has outlived a supervisor, and waits for the file "go".
func (m *machine) duringInit() (key Key, dir string, pid int) {
	spec := shell("app", "echo main")
	for _, script := range []string{"echo first", "echo in $PWD; echo pid $$;" + waitFor("go"), "echo third"} {
		spec.Spec.Init = append(spec.Spec.Init, structs.Process{Name: "step", Command: []string{"sh", "-c", script}})
	}
	key = m.start(spec)
	dir, pid = m.printed(key, "in "), m.printedPID(key, "pid ")
	eventually(m.t, "the step is stored", func() bool {
		return strings.Contains(readFile(m.t, m.config.Dir, recordPath(runName(key))), `"step":{"index":1`)
	})

	m.crash()
	m.connect()
	wantAlive(m.t, true, pid)
	return key, dir, pid
}

func TestAStartGoesOnFromAnAdoptedInitStep(t *testing.T) {
	m := newMachine(t)
	key, dir, pid := m.duringInit()
	touch(t, dir, "go")

	// Whether its exit code is known depends on the kernel.
	want := []string{"first", "in " + dir, fmt.Sprint("pid ", pid)}
	if exit := m.ended(key); exit.Cause == structs.ExitLost {
		wantExit(t, exit, structs.ExitLost, noCode, "init step step ended with an exit code that was lost")
	} else {
		wantExit(t, exit, structs.ExitByItself, 0, "")
		want = append(want, "third", "main")
	}
	wantLines(t, m.lines(key), want...)
}

func TestAnAdoptedInitStepCanBeStopped(t *testing.T) {
	m := newMachine(t)
	key, _, pid := m.duringInit()
	wantExit(t, m.stop(key), structs.ExitStopped, noCode, "before it started")
	wantAlive(t, false, pid)
}

func TestStopGoesOnUnderTheNextSupervisor(t *testing.T) {
	m := newMachine(t)
	key := m.start(withStopTimeout(shell("stubborn", "trap '' TERM; echo ready; exec sleep 600"), time.Hour))
	m.printed(key, "ready")
	pid := m.running(key).PID
	must(t, m.Stop(m.context(), key, structs.ExitTimeLimit, "took too long"))

	m.crash()
	wantAlive(t, true, pid)
	m.rewrite(key, replace(`"kill_at_ns":\d+`, `"kill_at_ns":1`))
	m.connect()

	if exit := m.ended(key); exit.Cause != structs.ExitTimeLimit || exit.Message != "took too long" {
		t.Errorf("got %+v", exit)
	}
	wantAlive(t, false, pid)
}

func TestCrashBeforeTheProcessIsRecorded(t *testing.T) {
	m := newMachine(t)
	spec := shell("web", brood+"wait")
	key := m.start(spec)
	processes := append(m.broodOf(key), m.running(key).PID)

	m.crash()
	m.rewrite(key, replace(`(?s)\n.*`, "\n{\"dir\":\"/torn"))
	m.connect()
	m.start(spec)

	wantExit(t, m.ended(key), structs.ExitLost, noCode, "while it was starting")
	wantAlive(t, false, processes...)
	if lines := m.lines(key); len(lines) != 3 {
		t.Errorf("want one run's output, got %q", lines)
	}
}

func TestStrangerWithTheRecordedPIDIsSpared(t *testing.T) {
	for _, reboot := range []bool{false, true} {
		m := newMachine(t)
		stranger := exec.Command("setsid", "sleep", "600")
		must(t, stranger.Start())
		t.Cleanup(func() { _, _ = stranger.Process.Kill(), stranger.Wait() })
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", stranger.Process.Pid))
		must(t, err)
		ticks := atoi(strings.Fields(string(stat))[21])

		finished, key := program("finished", "true"), m.start(program("web", "sleep", "600"))
		m.output(finished)
		pid := m.running(key).PID
		m.crash()
		kill(t, pid)

		// After a reboot even the start time may match.
		message := "the machine restarted"
		if reboot {
			m.rewrite(key, replace(`"boot_id":"`, `"boot_id":"earlier`))
			m.rewrite(finished.Key(), replace(`"boot_id":"`, `"boot_id":"earlier`))
		} else {
			ticks, message = ticks-1, "lost"
		}
		m.rewrite(key, replace(`"pid":\d+,"start_ticks":\d+`,
			fmt.Sprintf(`"pid":%d,"start_ticks":%d`, stranger.Process.Pid, ticks)))
		m.connect()

		wantExit(t, m.ended(key), structs.ExitLost, noCode, message)
		wantExit(t, m.ended(finished.Key()), structs.ExitByItself, 0, "")
		m.stop(key)
		wantAlive(t, true, stranger.Process.Pid)
		if state, _ := m.state(key); state.EarlierBoot != reboot {
			t.Errorf("got EarlierBoot %t after reboot %t", state.EarlierBoot, reboot)
		}
	}
}

func TestClonedDirectoryAdoptsNothing(t *testing.T) {
	original := newMachine(t)
	key := original.start(program("web", "sleep", "600"))
	pid := original.running(key).PID

	clone := newMachine(t, func(config *Config) {
		must(t, os.CopyFS(filepath.Join(config.Dir, runsDir), os.DirFS(filepath.Join(original.config.Dir, runsDir))))
	})
	wantExit(t, clone.ended(key), structs.ExitLost, noCode, "copied from another")
	must(t, clone.Shutdown(clone.context()))

	wantAlive(t, true, pid)
	result, err := original.Exec(original.context(), key, []string{"true"}, patience)
	if err != nil || result.Code != 0 {
		t.Errorf("the original lost its run or its directory: %+v, %v", result, err)
	}
}

func TestDamagedRecordIsSetAside(t *testing.T) {
	m := newMachine(t)
	spec := program("damaged", "sleep", "600")
	damaged, whole := m.start(spec), m.start(program("whole", "sleep", "600"))
	damagedPID, wholePID := m.running(damaged).PID, m.running(whole).PID

	m.crash()
	path := m.rewrite(damaged, func([]byte) []byte { return []byte("\x00\x00 SECRET") })
	m.connect()

	aside := strings.TrimSuffix(path, recordSuffix) + damagedSuffix
	warnings := strings.Join(m.Info().Warnings, "\n")
	if !strings.Contains(warnings, aside) || strings.Contains(warnings, "SECRET") || !exists(aside) {
		t.Errorf("want %s named and not quoted; got %q", aside, warnings)
	}
	wantAlive(t, false, damagedPID)
	wantAlive(t, true, wholePID)
	m.running(m.start(spec))
}

func TestNewerRecordIsRefusedUntouched(t *testing.T) {
	m := newMachine(t)
	key := m.start(program("web", "sleep", "600"))
	pid := m.running(key).PID

	m.crash()
	path := m.rewrite(key, replace(`"format":1`, `"format":2`))
	_, err := Connect(m.context(), m.config)
	if err == nil || !strings.Contains(err.Error(), path+" has format 2") {
		t.Errorf("got error %v, want one that names %s", err, path)
	}
	wantAlive(t, true, pid)
	m.rewrite(key, replace(`"format":2`, `"format":1`))
}

func TestFirstRecordFormatIsRead(t *testing.T) {
	const stored = `{"format":1,"boot_id":"b","owner":"o","task":{"entitlement":"default","job":"web","index":2},` +
		`"run":{"placement":7,"attempt":1},"spec":{"command":["sleep","9"],"stop_timeout":"5s"},"meta":"AQ=="}
{"dir":"/d","user":{"uid":70000,"gid":70000},"processes":[{"pid":12,"start_ticks":34}]}
{"dir":"/d","user":{"uid":70000,"gid":70000},"processes":[{"pid":12,"start_ticks":34}],` +
		`"stop":{"cause":"stopped","kill_at_ns":56,"signalled":true},"main_exit":{"status":{"code":143,"signal":15}}}
{"dir":"/d","us`

	got, err := parseRecord("default.web.2.7-1", []byte(stored))
	must(t, err)
	if p := got.progress; stopTimeout(got.intent.Spec) != 5*time.Second || !bytes.Equal(got.intent.Meta, []byte{1}) ||
		p.User.UID != 70000 || p.Processes[0] != (driver.Identity{PID: 12, StartTicks: 34}) ||
		*p.Stop != (stopOrder{Cause: structs.ExitStopped, KillAt: 56, Signalled: true}) ||
		*p.MainExit.Status != (driver.Status{Code: 143, Signal: 15}) {
		t.Errorf("got %+v", got)
	}
}
