package supervisor

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/structs"
)

// hungProgram returns a program that cannot be opened, like one on a file server that
// is away: a lease makes each open wait. awaited returns once an open does.
func hungProgram(t *testing.T) (path string, awaited func()) {
	dir, err := os.MkdirTemp("/tmp", "twine-test-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	path = filepath.Join(dir, "hung")
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"), 0o600))
	must(t, os.Chmod(dir, 0o755))
	must(t, os.Chmod(path, 0o755))

	file, err := os.Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, file.Close()) })
	eventually(t, "the program is leased", func() bool {
		_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
		return err == nil
	})

	return path, func() {
		eventually(t, "an open waits", func() bool {
			lease, err := unix.FcntlInt(file.Fd(), unix.F_GETLEASE, 0)
			return err == nil && lease != unix.F_WRLCK
		})
	}
}

func TestProgramThatHangsHoldsUpNothing(t *testing.T) {
	m := newMachine(t)

	// More of them than the supervisor has processors.
	var hung []Key
	for _, job := range []string{"a", "b", "c", "d", "e"} {
		path, awaited := hungProgram(t)
		hung = append(hung, m.start(program(job, path)))
		awaited()
	}
	wantLines(t, m.output(shell("other", "echo fine")), "fine")

	for _, key := range hung {
		wantExit(t, m.stop(key), structs.ExitStopped, noCode, "before it started")
	}
}

func TestCommandThatHangsBeforeItStartsTimesOut(t *testing.T) {
	m := newMachine(t)
	path, _ := hungProgram(t)
	key := m.start(program("checked", "sleep", "600"))
	m.running(key)

	for range 2 {
		result, err := m.Exec(m.context(), key, []string{path}, 20*time.Millisecond)
		if err != nil || !result.TimedOut {
			t.Fatalf("got %+v and error %v, want a timeout", result, err)
		}
	}
	wantExit(t, m.stop(key), structs.ExitStopped, 143, "stopped")
}
