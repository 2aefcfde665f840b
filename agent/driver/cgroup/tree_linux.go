package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

// The versions of the kernel's interface.
const (
	V1 = "v1"
	V2 = "v2"
)

const (
	mountRoot = "/sys/fs/cgroup"
	// selfGroup holds the supervisor, beside the groups of its runs.
	selfGroup = "supervisor"
)

var controllers = []string{"cpu", "memory", "pids"}

// Tree is one supervisor's groups. It hangs from the top of each hierarchy, where
// no service manager counts it as part of the agent's unit.
type Tree struct {
	// Version is V1 or V2.
	Version string

	name string
	// These are the tree's directories. On v2 they are one. That of hugetlb is empty where the controller is missing.
	cpu, memory, pids, hugetlb string
	hierarchies                []hierarchy
	// unified is the tree's directory in the v2 hierarchy, or empty.
	unified string
	// mounts are those of all hierarchies, used or not.
	mounts []string
	// chargesHugepages is that of the hierarchy with the memory controller.
	chargesHugepages bool

	exclusive exclusive
}

// Open makes or finds the tree of this name, and moves the calling process into
// it. The error says in a sentence why limits cannot be enforced here.
func Open(name string) (*Tree, error) {
	hierarchies, err := findHierarchies()
	if err != nil {
		return nil, fmt.Errorf("cannot list the cgroup mounts: %w", err)
	}
	tree := &Tree{name: name, hierarchies: hierarchies}
	tree.exclusive.open(name, hierarchies)
	if err := tree.locate(); err != nil {
		return nil, err
	}

	if err := tree.create(); err != nil {
		_ = tree.Close()
		if errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0 {
			return nil, errors.New("only root can make cgroups")
		}
		return nil, fmt.Errorf("cannot make cgroups: %w", err)
	}
	tree.unified = tree.findUnified()
	return tree, nil
}

// locate picks the hierarchies with the controllers, and drops the others but for
// those by which a service manager tracks its units.
func (t *Tree) locate() error {
	t.Version = V1
	dirs := map[string]string{}
	var used []hierarchy

	for _, h := range t.hierarchies {
		t.mounts = append(t.mounts, h.mount)
		offered := h.controllers
		if h.mount == mountRoot && len(offered) == 0 {
			t.Version, t.chargesHugepages = V2, h.chargesHugepages
			list, err := os.ReadFile(filepath.Join(h.mount, "cgroup.controllers"))
			if err != nil {
				return fmt.Errorf("cannot list the cgroup controllers: %w", err)
			}
			offered = strings.Fields(string(list))
		}

		needed := len(h.controllers) == 0 || slices.Contains(h.controllers, "name=systemd")
		for _, name := range offered {
			dirs[name] = filepath.Join(h.mount, t.name)
			needed = needed || slices.Contains(controllers, name) || name == "hugetlb"
		}
		if needed {
			used = append(used, h)
		}
	}

	for _, name := range controllers {
		if dirs[name] == "" {
			return fmt.Errorf("the %s cgroup controller is not available under %s", name, mountRoot)
		}
	}
	t.cpu, t.memory, t.pids, t.hierarchies = dirs["cpu"], dirs["memory"], dirs["pids"], used
	t.hugetlb = dirs["hugetlb"]
	return nil
}

func (t *Tree) create() error {
	for _, h := range t.hierarchies {
		dir := filepath.Join(h.mount, t.name)
		err := os.MkdirAll(filepath.Join(dir, selfGroup), 0o755)
		if err == nil {
			err = write(filepath.Join(dir, selfGroup), "cgroup.procs", "0")
		}
		if err != nil && slices.Contains(t.dirs(""), dir) {
			return err
		}
	}

	if t.Version == V2 {
		enable := "+" + strings.Join(controllers, " +")
		if t.hugetlb != "" {
			enable += " +hugetlb"
		}
		for _, dir := range []string{mountRoot, t.cpu} {
			if err := write(dir, "cgroup.subtree_control", enable); err != nil {
				return err
			}
		}
	}

	// Shares only count among siblings. Left at the default, all tasks together
	// would weigh no more than one busy program beside them.
	share := cpuShare(t.Version, structs.CPU(runtime.NumCPU())*structs.Core)
	return write(t.cpu, share.file, share.value)
}

// dirs returns the directories of a group, that of pids first.
func (t *Tree) dirs(group string) []string {
	var dirs []string
	for _, parent := range []string{t.pids, t.memory, t.cpu, t.hugetlb} {
		if dir := filepath.Join(parent, group); parent != "" && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Names lists the groups that exist, also those that were only partly made.
func (t *Tree) Names() []string {
	var names []string
	for _, dir := range t.dirs("") {
		names = append(names, slices.DeleteFunc(subgroups(dir), func(name string) bool { return name == selfGroup })...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Close moves the calling process back to where it came from, and removes the
// tree. It fails while a group has members.
func (t *Tree) Close() error {
	var failures []error
	for _, h := range t.hierarchies {
		dir := filepath.Join(h.mount, t.name)
		if _, err := os.Stat(dir); err != nil {
			continue
		}

		if write(h.origin, "cgroup.procs", "0") != nil {
			failures = append(failures, write(h.mount, "cgroup.procs", "0"))
		}
		failures = append(failures, removeGroup(dir))
	}
	return errors.Join(append(failures, t.removeElsewhere(""))...)
}
