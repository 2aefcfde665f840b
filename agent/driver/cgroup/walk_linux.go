package cgroup

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A task that is root, or has a subtree, can nest groups until their paths are longer than the kernel takes. So these go by descriptors.

// walk calls visit for a group and all below it, the lowest first.
// A failure keeps no other from its visit, and a group that is gone is none.
func walk(dir string, visit func(parent *os.Root, name string, group *os.Root) error) error {
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return unlessGone(err)
	}
	defer func() { _ = parent.Close() }()
	return descend(parent, filepath.Base(dir), visit)
}

func descend(parent *os.Root, name string, visit func(parent *os.Root, name string, group *os.Root) error) error {
	group, err := parent.OpenRoot(name)
	if err != nil {
		return unlessGone(err)
	}
	defer func() { _ = group.Close() }()

	var failure error
	for _, child := range childrenOf(group) {
		if err := descend(group, child, visit); err != nil {
			failure = err
		}
	}
	if err := unlessGone(visit(parent, name, group)); failure == nil {
		failure = err
	}
	return failure
}

// childrenOf spares most groups the listing of their many files: a directory with no other in it has two links.
func childrenOf(group *os.Root) (names []string) {
	dir, err := group.Open(".")
	if err != nil {
		return nil
	}
	defer func() { _ = dir.Close() }()

	var info unix.Stat_t
	if unix.Fstat(int(dir.Fd()), &info) == nil && info.Nlink == 2 {
		return nil
	}
	entries, _ := dir.ReadDir(-1)
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

func unlessGone(err error) error {
	if isGone(err) {
		return nil
	}
	return err
}

// members lists the processes of a group and of those below it.
func members(dir string) (pids []int, err error) {
	err = walk(dir, func(_ *os.Root, _ string, group *os.Root) error {
		content, err := group.ReadFile("cgroup.procs")
		for field := range strings.FieldsSeq(string(content)) {
			if pid, err := strconv.Atoi(field); err == nil && pid > 0 {
				pids = append(pids, pid)
			}
		}
		if errors.Is(err, unix.EOPNOTSUPP) {
			return nil // A threaded group has no list of its own: its processes are in its parent's.
		}
		return err
	})
	return pids, err
}

// removeGroup removes a group and those below it. A missing one is no error.
func removeGroup(dir string) error {
	return walk(dir, func(parent *os.Root, name string, _ *os.Root) error { return parent.Remove(name) })
}
