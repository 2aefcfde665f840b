package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	// delegatedGroup lies beneath the group that has the limits, so its owner cannot lift those.
	delegatedGroup = "delegated"
	// leafGroup holds the run's own processes on v2, where a group with controllers for its children may have no member.
	leafGroup = "task"

	maxDelegatedGroups = "1024"
	// keptProcesses are those of a run's limit that its subtree cannot take from its own processes.
	keptProcesses = 512
)

// Subtree is the part of a group that its run manages by itself.
type Subtree struct {
	// Version is V1 or V2. On v2 the directories are one.
	Version           string
	CPU, Memory, Pids string
}

// Subtree says where Delegate puts it.
func (g *Group) Subtree() Subtree {
	below := func(parent string) string { return filepath.Join(parent, g.name, delegatedGroup) }
	return Subtree{Version: g.tree.Version, CPU: below(g.tree.cpu), Memory: below(g.tree.memory), Pids: below(g.tree.pids)}
}

// Delegate makes the subtree, and gives it to a user. The group must have no member yet.
func (g *Group) Delegate(uid, gid int) error {
	subtree := g.Subtree()
	dirs := []string{subtree.CPU, subtree.Memory, subtree.Pids}
	slices.Sort(dirs)

	var owned []string
	for _, dir := range slices.Compact(dirs) {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return fmt.Errorf("make the cgroup subtree: %w", err)
		}
		owned = append(owned, dir, filepath.Join(dir, "cgroup.procs"))
		if subtree.Version == V1 {
			owned = append(owned, filepath.Join(dir, "tasks"))
		}
	}

	if subtree.Version == V2 {
		parent := filepath.Dir(subtree.Pids)
		if err := enableBelow(parent); err != nil {
			return fmt.Errorf("make the cgroup subtree: %w", err)
		}
		// A move between two groups needs the right to write to cgroup.procs of the nearest one above both.
		owned = append(owned, filepath.Join(parent, "cgroup.procs"), filepath.Join(subtree.Pids, "cgroup.subtree_control"))
	}

	if err := write(subtree.Pids, "pids.max", strconv.Itoa(MaxProcesses-keptProcesses)); err != nil {
		return fmt.Errorf("make the cgroup subtree: %w", err)
	}
	for _, path := range owned {
		if err := os.Chown(path, uid, gid); err != nil {
			return fmt.Errorf("hand over the cgroup subtree: %w", err)
		}
	}
	return nil
}

func enableBelow(dir string) error {
	enable := "+" + strings.Join(controllers, " +")
	return errors.Join(
		os.Mkdir(filepath.Join(dir, leafGroup), 0o755),
		write(dir, "cgroup.max.descendants", maxDelegatedGroups),
		write(dir, "cgroup.subtree_control", enable),
		write(filepath.Join(dir, delegatedGroup), "cgroup.subtree_control", enable))
}

// home returns the v2 group that the run's own processes are in. A kill for lack of memory in the subtree does not count there.
func (g *Group) home() string {
	dir := filepath.Join(g.tree.pids, g.name)
	if _, err := os.Stat(filepath.Join(dir, delegatedGroup)); err == nil {
		return filepath.Join(dir, leafGroup)
	}
	return dir
}

// liftQuotasAbove keeps a run from escaping a cap on v1, which refuses a quota that is lower than one beneath it.
// A group that goes meanwhile needs no change, and any other failure shows when the cap is set.
func liftQuotasAbove(dir string, quota int64) {
	_ = walk(dir, func(_ *os.Root, _ string, group *os.Root) error {
		read := func(file string) float64 {
			content, _ := group.ReadFile(file)
			number, _ := strconv.ParseFloat(strings.TrimSpace(string(content)), 64)
			return number
		}
		period := read("cpu.cfs_period_us")
		if quota == noQuota || period <= 0 || read(quotaFiles[V1])/period <= float64(quota)/periodMicroseconds {
			return nil
		}
		return group.WriteFile(quotaFiles[V1], []byte("-1"), 0)
	})
}
