package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/structs"
)

// Group is the cgroup of one run.
type Group struct {
	tree *Tree
	name string
}

// Find returns the group of this name, and whether any part of it exists.
func (t *Tree) Find(name string) (*Group, bool) {
	exists := slices.ContainsFunc(t.dirs(name), func(dir string) bool {
		_, err := os.Stat(dir)
		return err == nil
	})
	return &Group{tree: t, name: name}, exists
}

// Create makes a group with its limits in force. It fails if the name is taken.
func (t *Tree) Create(name string, resources structs.TaskResources) (*Group, error) {
	group := &Group{tree: t, name: name}
	if err := group.create(resources); err != nil {
		_ = group.Remove()
		return nil, fmt.Errorf("set up the cgroup: %w", err)
	}
	return group, nil
}

func (g *Group) create(resources structs.TaskResources) error {
	for _, dir := range g.tree.dirs(g.name) {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}

	parents := map[string]string{"cpu": g.tree.cpu, "memory": g.tree.memory, "pids": g.tree.pids, "hugetlb": g.tree.hugetlb}
	limits := settings(g.tree.Version, g.tree.Limits(resources))
	if g.tree.hugetlb != "" {
		limits = append(limits, hugepageLimits(g.tree.Version, resources.Hugepages)...)
	}

	for _, setting := range limits {
		err := write(filepath.Join(parents[setting.controller], g.name), setting.file, setting.value)
		if err != nil && (!setting.optional || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	return g.takeCores(resources)
}

// Enter arranges that the next fork of the calling thread, with these attributes,
// is born in the group. Moving a process in afterwards would let it run unlimited
// for a moment, and would wait for an RCU grace period.
//
// On v1 the thread itself moves. So it must be locked, must not be the main thread,
// whose group pays for the whole process's memory, and must exit after release.
func (g *Group) Enter(attributes *syscall.SysProcAttr) (release func(), err error) {
	if g.tree.Version == V2 {
		dir, err := os.Open(g.home())
		if err != nil {
			return nil, err
		}
		attributes.UseCgroupFD, attributes.CgroupFD = true, int(dir.Fd())
		return func() { _ = dir.Close() }, nil
	}

	// Leaving, rather than just exiting, spares the thread the run's CPU cap on its way out.
	leaveUnified, leaveCpuset := g.enterUnified(attributes), g.tree.exclusive.cpusets.enter(g.name)
	release = func() {
		leaveUnified()
		_ = g.tree.moveThread(selfGroup)
		leaveCpuset()
	}
	if err := g.tree.moveThread(g.name); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (t *Tree) moveThread(group string) error {
	for _, dir := range t.dirs(group) {
		if err := write(dir, "tasks", "0"); err != nil {
			return err
		}
	}
	return nil
}

// Members lists the group's processes, never the caller.
func (g *Group) Members() ([]int, error) {
	pids, err := members(filepath.Join(g.tree.pids, g.name))
	return slices.DeleteFunc(pids, func(pid int) bool { return pid == os.Getpid() }), err
}

// StopForks keeps the members from multiplying while they are being killed.
func (g *Group) StopForks() {
	// If this fails the group is gone, or killing takes more rounds.
	_ = write(filepath.Join(g.tree.pids, g.name), "pids.max", "0")
}

// Remove deletes the group. The kernel refuses while it has a member.
func (g *Group) Remove() error {
	if err := g.tree.removeElsewhere(g.name); err != nil {
		return err
	}
	for _, dir := range g.tree.dirs(g.name) {
		if err := removeGroup(dir); err != nil {
			return err
		}
	}
	return g.freeCores()
}

// OutOfMemory reports whether the kernel has killed a member for lack of memory.
func (g *Group) OutOfMemory() bool {
	dir := filepath.Join(g.tree.memory, g.name)
	if g.tree.Version == V1 {
		return killedBelow(dir)
	}
	return counter(g.home(), "memory.events", "oom_kill") > 0
}

// MemoryAlarm returns a file from which 8 bytes can be read whenever the group, or
// one above it, is about to lose a member for lack of memory. It is nil on v2,
// where the kernel kills the whole group by itself.
func (g *Group) MemoryAlarm() (*os.File, error) {
	if g.tree.Version == V2 {
		return nil, nil
	}

	dir := filepath.Join(g.tree.memory, g.name)
	control, err := os.Open(filepath.Join(dir, "memory.oom_control"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = control.Close() }()

	event, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("eventfd", err)
	}
	alarm := os.NewFile(uintptr(event), "memory alarm")
	if err := write(dir, "cgroup.event_control", fmt.Sprintf("%d %d", event, control.Fd())); err != nil {
		_ = alarm.Close()
		return nil, err
	}
	return alarm, nil
}
