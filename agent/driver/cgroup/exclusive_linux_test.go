package cgroup

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twine/twine/structs"
)

// topology returns a directory that gives each thread, in order, a list of siblings.
func topology(t *testing.T, siblings string) string {
	top := t.TempDir()
	for number, list := range strings.Fields(siblings) {
		dir := filepath.Join(top, fmt.Sprintf("cpu%d", number), "topology")
		if os.MkdirAll(dir, 0o755) != nil || os.WriteFile(filepath.Join(dir, "thread_siblings_list"), []byte(list+"\n"), 0o644) != nil {
			t.Fatal("cannot write", dir)
		}
	}
	return top
}

func TestOnlyWholeAndLikeCoresAreSpare(t *testing.T) {
	six := cpus{0, 1, 2, 3, 4, 5}
	for name, test := range map[string]struct {
		siblings string
		all      cpus
		want     string
	}{
		"siblings far apart": {"0,3 1,4 2,5 0,3 1,4 2,5", six, "[1,4 2,5]"},
		"siblings together":  {"0-1 0-1 2-3 2-3 4-5 4-5", six, "[2,3 4,5]"},
		"a hybrid":           {"0-1 0-1 2-3 2-3 4 5", six, "[2,3]"},
		"half of a core":     {"0,3 1,4 2,5 0,3 1,4 2,5", cpus{0, 1, 2, 3, 4}, "[1,4]"},
		"one core":           {"0-1 0-1", cpus{0, 1}, "[]"},
		"no topology":        {"", cpus{2, 3, 5}, "[3 5]"},
		"nonsense":           {"x 7 2-", cpus{0, 1, 2}, "[1 2]"},
	} {
		if got := fmt.Sprint(spareCores(topology(t, test.siblings), test.all)); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestCoresArePickedWholeAndOnce(t *testing.T) {
	e := &exclusive{all: cpus{0, 1, 2, 3, 4, 5, 6, 7}, spare: []cpus{{1, 5}, {2, 6}, {3, 7}}, held: map[string]cpus{}}

	first, err := e.pick(3 * structs.Core)
	if e.held["first"] = first; err != nil || first.String() != "2,3,6,7" || e.shared().String() != "0,1,4,5" {
		t.Fatalf("got %s, which leaves %s, and the error %v", first, e.shared(), err)
	}
	if _, err := e.pick(3 * structs.Core); err == nil || !strings.Contains(err.Error(), "needs 2 exclusive cores, and the machine has 1") {
		t.Errorf("got the error %v", err)
	}
	if second, err := e.pick(structs.Core); err != nil || second.String() != "1,5" {
		t.Errorf("got %s and the error %v", second, err)
	}
}

func TestAMachineWithoutCpusetsSaysSo(t *testing.T) {
	tree := &Tree{}
	tree.exclusive.open("t", []hierarchy{{mount: "/c/cpu", controllers: []string{"cpu"}}})

	cores, _ := tree.ExclusiveCores()
	err := (&Group{tree: tree, name: "run"}).takeCores(structs.TaskResources{CPU: structs.Core, Exclusive: true})
	if cores.Count != 0 || err == nil || !strings.Contains(err.Error(), "the cpuset cgroup controller is not available") {
		t.Errorf("it offers %+v, and gives the error %v", cores, err)
	}
}
