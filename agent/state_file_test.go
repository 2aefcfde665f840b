package agent

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// versionOne is what testdata/tasks-1.state holds.
func versionOne() *reconcile.Stored {
	task, at := structs.TaskID{Entitlement: "default", Job: "web", Index: 2}, time.Unix(1_900_000_000, 5).UTC()
	spec := &structs.TaskSpec{
		Command: []string{"web", "${port.http}"}, Env: map[string]string{"MODE": "prod"},
		StopTimeout: new(structs.Duration(0)), Resources: structs.TaskResources{CPU: 100, Memory: structs.GiB},
		Ports: []structs.Port{{Name: "http"}}, Checks: []structs.Check{{Port: "http", Path: "/", Failures: 3}},
		Restart: structs.Restart{Attempts: new(0), Delay: structs.Duration(time.Second)},
	}

	return &reconcile.Stored{
		BootID: "boot",
		Desired: &peer.Desired{
			Machine: "m1", Stamp: peer.Stamp{Generation: 1, GrantEpoch: 2, EntitlementEpoch: 3, Index: 4}, Returns: 5,
			Assignments: []peer.Assignment{{Task: task, Placement: 6, Spec: "hash", Ports: []int{21001}, Count: 3}},
			Specs:       map[structs.SpecHash]*structs.TaskSpec{"hash": spec},
		},
		Records: []reconcile.Record{{
			Key:      reconcile.Key{Task: task, Run: structs.RunID{Placement: 6, Attempt: 7}},
			Launched: true, BootID: "boot", Ended: true, Failures: 8, RetryAt: at,
			Exit: &structs.Exit{Cause: structs.ExitByItself, Code: new(0), Message: "exited", Time: at},
		}},
	}
}

func dirWithState(t *testing.T, data []byte) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, stateFileName), data, 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func fixture(t *testing.T) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/tasks-1.state")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestStateIsReadFromTheFirstFormatAndTheNewest(t *testing.T) {
	saved := t.TempDir()
	if err := saveState(saved, versionOne()); err != nil {
		t.Fatal(err)
	}

	for _, dir := range []string{dirWithState(t, fixture(t)), saved} {
		stored, err := loadState(dir, hclog.NewNullLogger())
		got, _ := json.Marshal(stored)
		want, _ := json.Marshal(versionOne())
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("read %s, %v\nwant %s", got, err, want)
		}
	}
}

func TestDamagedStateCountsAsNone(t *testing.T) {
	whole := fixture(t)
	for _, data := range [][]byte{nil, whole[:len(whole)/2], bytes.Replace(whole, []byte("web"), []byte("wob"), 1)} {
		dir := dirWithState(t, data)
		stored, err := loadState(dir, hclog.NewNullLogger())
		aside, asideErr := os.ReadFile(filepath.Join(dir, stateFileName+".damaged"))
		if stored != nil || err != nil || asideErr != nil || !bytes.Equal(aside, data) {
			t.Errorf("%d bytes gave %+v, %v; set aside: %v", len(data), stored, err, asideErr)
		}
	}
}

func TestStateThatIsTooNewIsRefusedUntouched(t *testing.T) {
	newer := bytes.Replace(fixture(t), []byte("format\x01"), []byte("format\x02"), 1)
	dir := dirWithState(t, newer)

	_, err := loadState(dir, hclog.NewNullLogger())
	left, _ := os.ReadFile(filepath.Join(dir, stateFileName))
	if err == nil || !strings.Contains(err.Error(), "newer release") || !bytes.Equal(left, newer) {
		t.Errorf("error = %v, and %d bytes are left", err, len(left))
	}
}

func TestAFullDiskIsOnePlainSentence(t *testing.T) {
	got := diskProblem("/data", &fs.PathError{Op: "write", Path: "/data/.tmp-123", Err: syscall.ENOSPC})
	if want := "the disk that holds /data is full, so no new task starts until space is freed"; got != want {
		t.Errorf("problem = %q", got)
	}
}
