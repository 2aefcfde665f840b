package driver

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// A Host takes over its process, so the supervisor's tests cover it with real ones.

// startSleeper returns a child that leads a session, and whose name looks like more fields of its status.
func startSleeper(t *testing.T, mark uint64) (*exec.Cmd, Identity) {
	t.Helper()
	name := filepath.Join(t.TempDir(), "a) Z 1 1 1")
	if err := os.Symlink("/bin/sh", name); err != nil {
		t.Fatal(err)
	}

	child := exec.Command(name, "-c", "read never")
	child.SysProcAttr = &unix.SysProcAttr{Setsid: true}
	if _, err := child.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if _, err := withMark(mark, func() (int, error) { return 0, child.Start() }); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = child.Process.Kill(), child.Wait() })

	info, err := inspect(child.Process.Pid)
	if err != nil || info.dead || info.parent != os.Getpid() || info.session != child.Process.Pid {
		t.Fatalf("got %+v and error %v", info, err)
	}
	return child, info.Identity
}

func TestSignalSparesAnotherProcessWithThePID(t *testing.T) {
	child, id := startSleeper(t, 1)
	earlier := Identity{PID: id.PID, StartTicks: id.StartTicks - 1}

	if _, exists, err := adopt(earlier); exists || err != nil {
		t.Errorf("adopted a stranger: %t, %v", exists, err)
	}
	adopted, exists, err := adopt(id)
	if !exists || err != nil {
		t.Fatalf("did not adopt: %v", err)
	}

	if earlier.Signal(unix.SIGKILL) != nil || id.Signal(unix.SIGTERM) != nil {
		t.Fatal("a signal failed")
	}
	<-adopted.Done()
	_ = child.Wait()

	if got := statusOf(unix.WaitStatus(child.ProcessState.Sys().(syscall.WaitStatus))); got.Signal != unix.SIGTERM {
		t.Errorf("the child was %s", got)
	}
	// Older kernels do not keep the status.
	if got := adopted.Status(0); got != nil && got.String() != "killed by SIGTERM" {
		t.Errorf("the adopted process was %s", got)
	}
}

func TestFamilyIsKnownByMarkOrSession(t *testing.T) {
	own, other := marksOf(t.TempDir(), "own"), marksOf(t.TempDir(), "other")
	_, marked := startSleeper(t, own.last)
	_, unmarked := startSleeper(t, other.first)

	tests := map[string]struct {
		leaders []Identity
		want    []Identity
	}{
		"mark":           {nil, []Identity{marked}},
		"session":        {[]Identity{unmarked}, []Identity{marked, unmarked}},
		"reused session": {[]Identity{{PID: unmarked.PID, StartTicks: unmarked.StartTicks - 1}}, []Identity{marked}},
	}
	for name, test := range tests {
		got, err := (&family{marks: own, leaders: test.leaders}).members(allProcesses)
		missing := slices.ContainsFunc(test.want, func(id Identity) bool { return !slices.Contains(got, id) })
		if err != nil || missing || len(got) != len(test.want) {
			t.Errorf("%s: got %v and error %v, want %v", name, got, err, test.want)
		}
	}
}
