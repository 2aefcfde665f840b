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

	"github.com/moby/sys/mountinfo"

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

	exclusive exclusive
}

// hierarchy is a mounted hierarchy that this process is a member of.
type hierarchy struct {
	mount string
	// controllers is empty for v2.
	controllers []string
	// origin is the directory of the group that this process started in.
	origin string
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

func findHierarchies() ([]hierarchy, error) {
	mounts, err := mountinfo.GetMounts(mountinfo.FSTypeFilter("cgroup", "cgroup2"))
	if err != nil {
		return nil, err
	}
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}

	var found []hierarchy
	for line := range strings.Lines(string(memberships)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		list, path, _ := strings.Cut(rest, ":")
		names := strings.FieldsFunc(list, func(r rune) bool { return r == ',' })

		index := slices.IndexFunc(mounts, func(mount *mountinfo.Info) bool { return serves(mount, names) })
		if index >= 0 {
			mount := mounts[index]
			origin := filepath.Join(mount.Mountpoint, filepath.Join("/", strings.TrimPrefix(path, mount.Root)))
			found = append(found, hierarchy{mount: mount.Mountpoint, controllers: names, origin: origin})
		}
	}
	return found, nil
}

func serves(mount *mountinfo.Info, names []string) bool {
	if !strings.HasPrefix(mount.Mountpoint, mountRoot) {
		return false
	}
	if len(names) == 0 {
		return mount.FSType == "cgroup2"
	}
	return slices.Contains(strings.Split(mount.VFSOptions, ","), names[0])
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
			t.Version = V2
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
