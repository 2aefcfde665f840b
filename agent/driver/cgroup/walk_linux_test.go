package cgroup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestGroupsAreFoundAndRemovedBeyondTheLongestPath(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	deepest := "run" + strings.Repeat("/"+strings.Repeat("x", 255), 20)
	root, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	if err := root.MkdirAll(deepest, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := root.WriteFile(deepest+"/cgroup.procs", []byte("41\n42\n"), 0o644); err != nil {
		t.Fatal(err)
	}

	if pids, err := members(dir); err != nil || !slices.Equal(pids, []int{41, 42}) {
		t.Errorf("got %v and %v", pids, err)
	}

	_ = root.Remove(deepest + "/cgroup.procs") // The files of a real group go with it.
	if err := removeGroup(dir); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("it is left: %v", err)
	}
}
