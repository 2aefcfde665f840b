package cgroup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	cpusFile = "cpuset.cpus"
	memsFile = "cpuset.mems"
	// maxCpusetTries bounds the race with a group that keeps making processes or subgroups.
	maxCpusetTries = 16
)

// cpusets is a tree's part of the hierarchy that has the cpuset controller. The zero value is none.
type cpusets struct {
	hierarchy

	dir string
	// separate is for v1, where that hierarchy has groups and members of its own.
	separate bool
}

func findCpusets(tree string, hierarchies []hierarchy) (cpusets, error) {
	for _, h := range hierarchies {
		offered := h.controllers
		if h.mount == mountRoot && len(offered) == 0 {
			list, _ := os.ReadFile(filepath.Join(h.mount, "cgroup.controllers"))
			offered = strings.Fields(string(list))
		}
		if !slices.Contains(offered, "cpuset") {
			continue
		}

		if err := unix.Access(h.mount, unix.W_OK); err != nil {
			return cpusets{}, fmt.Errorf("cannot write to %s: %w", h.mount, err)
		}
		return cpusets{hierarchy: h, dir: filepath.Join(h.mount, tree), separate: len(h.controllers) > 0}, nil
	}
	return cpusets{}, fmt.Errorf("the cpuset cgroup controller is not available under %s", mountRoot)
}

// isGone reports whether an error comes from a group or a process that has just gone.
func isGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENODEV) || errors.Is(err, unix.ESRCH)
}

// of returns what a group has been kept to, if anything.
func (c *cpusets) of(group string) cpus {
	list, _ := readCPUs(filepath.Join(c.dir, group), cpusFile)
	return list
}

func (c *cpusets) enable() error {
	if !c.separate {
		return cmp.Or(write(c.mount, "cgroup.subtree_control", "+cpuset"), write(c.dir, "cgroup.subtree_control", "+cpuset"))
	}

	all, err := readCPUs(c.mount, cpusFile)
	if err != nil {
		return err
	}
	return cmp.Or(makeCpuset(c.dir), setCPUs(c.dir, all))
}

func (c *cpusets) remove(group string) error {
	if !c.separate {
		return nil
	}
	return removeGroup(filepath.Join(c.dir, group))
}

// set keeps a group, with all below it, to some threads.
func (c *cpusets) set(g *Group, allowed cpus) (err error) {
	dir := filepath.Join(c.dir, g.name)
	if !c.separate {
		return setCPUs(dir, allowed)
	}

	if err := makeCpuset(dir); err != nil {
		return err
	}
	for range maxCpusetTries {
		if err = setCPUsBelow(dir, allowed); !errors.Is(err, unix.EBUSY) {
			break
		}
	}
	if err != nil {
		return err
	}
	return gather(g, dir)
}

// makeCpuset gives a group of v1 its parent's memory nodes, without which it takes no process.
func makeCpuset(dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if own, err := readCPUs(dir, memsFile); err != nil || len(own) > 0 {
		return err
	}

	nodes, err := readCPUs(filepath.Dir(dir), memsFile)
	if err != nil {
		return err
	}
	return write(dir, memsFile, nodes.String())
}

func setCPUs(dir string, allowed cpus) error {
	if now, err := readCPUs(dir, cpusFile); err != nil || slices.Equal(now, allowed) {
		return err
	}
	return write(dir, cpusFile, allowed.String())
}

// setCPUsBelow is for v1, where no group may at any moment have a thread that its parent lacks.
func setCPUsBelow(dir string, allowed cpus) error {
	before, err := readCPUs(dir, cpusFile)
	if err != nil {
		return err
	}
	if err := setCPUs(dir, before.with(allowed)); err != nil {
		return err
	}

	for _, name := range subgroups(dir) {
		if err := setCPUsBelow(filepath.Join(dir, name), allowed); err != nil && !isGone(err) {
			return err
		}
	}
	return setCPUs(dir, allowed)
}

// gather moves in the group's processes that are older than its cpuset, and those that they have made meanwhile.
func gather(g *Group, dir string) error {
	moved := map[int]bool{}
	for range maxCpusetTries {
		outside, outsideErr := g.Members()
		inside, insideErr := members(dir)
		if err := cmp.Or(outsideErr, insideErr); err != nil {
			return err
		}

		slices.Sort(inside)
		outside = slices.DeleteFunc(outside, func(pid int) bool {
			_, found := slices.BinarySearch(inside, pid)
			return found || moved[pid]
		})

		// A process that was listed and is gone may be one of many short ones, all born inside. So only a move calls for another look.
		again := false
		for _, pid := range outside {
			err := write(dir, "cgroup.procs", strconv.Itoa(pid))
			if err != nil && !isGone(err) {
				return err
			}
			moved[pid], again = true, again || err == nil
		}
		if !again {
			return nil
		}
	}
	return errors.New("its processes multiply faster than they can be moved")
}

// enter moves the calling thread into a group's cpuset on v1, if it has one, so that its child is born there.
// Confine follows, and tells of what this cannot do.
func (c *cpusets) enter(group string) (leave func()) {
	if !c.separate || write(filepath.Join(c.dir, group), "tasks", "0") != nil {
		return func() {}
	}
	return func() { _ = write(c.origin, "tasks", "0") }
}
