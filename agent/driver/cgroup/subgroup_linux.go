package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// A container has a subgroup, which runc makes in every hierarchy, and not only in those that the tree uses.

// ContainerPrefix begins the name of a container's subgroup.
const ContainerPrefix = "container-"

// PathOf returns a subgroup's path from the top of each hierarchy.
func (g *Group) PathOf(name string) string { return filepath.Join("/", g.tree.name, g.name, name) }

// removeElsewhere removes a group, or with "" the tree, from the hierarchies that have none of its limits.
func (t *Tree) removeElsewhere(group string) (err error) {
	for _, mount := range t.mounts {
		if dir := filepath.Join(mount, t.name, group); !slices.Contains(t.dirs(group), dir) {
			err = errors.Join(err, removeGroup(dir))
		}
	}
	return err
}

// killedBelow is for v1, which counts a kill only in the victim's own group. What a run's subtree loses is the run's own affair.
func killedBelow(dir string) bool {
	return counter(dir, "memory.oom_control", "oom_kill") > 0 ||
		slices.ContainsFunc(subgroups(dir), func(name string) bool { return name != delegatedGroup && killedBelow(filepath.Join(dir, name)) })
}

// ExtendAlarm has a MemoryAlarm ring for the limits of the subgroups too. One that has just been removed is left out.
func (g *Group) ExtendAlarm(alarm *os.File) {
	if alarm == nil {
		return
	}
	// Unlike Fd, this leaves the file non-blocking.
	raw, err := alarm.SyscallConn()
	if err != nil {
		return
	}

	parent := filepath.Join(g.tree.memory, g.name)
	for _, name := range subgroups(parent) {
		dir := filepath.Join(parent, name)
		if control, err := os.Open(filepath.Join(dir, "memory.oom_control")); err == nil {
			_ = raw.Control(func(event uintptr) { _ = write(dir, "cgroup.event_control", fmt.Sprintf("%d %d", event, control.Fd())) })
			_ = control.Close()
		}
	}
}
