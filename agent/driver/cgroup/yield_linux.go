package cgroup

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/twine/twine/structs"
)

// limitSlop is how far below its limit a group's use may be when the kernel finds that a charge does not fit.
const limitSlop = int64(structs.MiB)

// Yield gives the group the least CPU weight. From Linux 5.15 on it is also idle, so that any other that wakes takes its core at once.
func (g *Group) Yield() error {
	dir, least := filepath.Join(g.tree.cpu, g.name), cpuShare(g.tree.Version, 0)
	if err := write(dir, least.file, least.value); err != nil {
		return err
	}
	if err := write(dir, "cpu.idle", "1"); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Unyield gives a group that is being killed the weight of a core, since its memory comes back only as its members get to exit.
func (g *Group) Unyield() {
	dir, share := filepath.Join(g.tree.cpu, g.name), cpuShare(g.tree.Version, structs.Core)
	// If these fail the group is gone, or the kernel has no idle groups.
	_, _ = write(dir, "cpu.idle", "0"), write(dir, share.file, share.value)
}

// Freezes reports whether Freeze works. The freezer of v1 is not used: what it holds cannot even be killed.
func (g *Group) Freezes() bool { return g.tree.Version == V2 }

// Freeze has the kernel stop, or go on with, all members.
func (g *Group) Freeze(frozen bool) error {
	return write(filepath.Join(g.tree.pids, g.name), "cgroup.freeze", map[bool]string{false: "0", true: "1"}[frozen])
}

// Frozen reports what Freeze was last told.
func (g *Group) Frozen() bool {
	frozen, _ := readNumber(filepath.Join(g.tree.pids, g.name), "cgroup.freeze")
	return frozen == 1
}

// ReachedLimit tells a kill for the group's own limit from one for the machine's. On v1 a
// group whose file cache has ever filled it counts too, since the kernel keeps no better record.
func (g *Group) ReachedLimit() bool {
	dir := filepath.Join(g.tree.memory, g.name)
	if g.tree.Version == V2 {
		return counter(dir, "memory.events", "oom") > 0
	}
	return peakedBelow(dir)
}

func peakedBelow(dir string) bool {
	peak, peakErr := readNumber(dir, "memory.max_usage_in_bytes")
	limit, limitErr := readNumber(dir, "memory.limit_in_bytes")
	return peakErr == nil && limitErr == nil && peak >= limit-limitSlop ||
		slices.ContainsFunc(subgroups(dir), func(name string) bool { return peakedBelow(filepath.Join(dir, name)) })
}
