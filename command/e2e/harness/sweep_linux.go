package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/moby/sys/mountinfo"
	"github.com/prometheus/procfs"

	"github.com/twine/twine/agent/vault"
)

const sweepInterval = 10 * time.Millisecond

// removeEverything removes dir, with all that runs or is mounted in it.
func removeEverything(dir string) error {
	if err := killEverything(dir); err != nil {
		return err
	}

	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(dir))
	if err != nil {
		return err
	}
	for _, mount := range slices.Backward(mounts) {
		if err := syscall.Unmount(mount.Mountpoint, syscall.MNT_DETACH); err != nil {
			return fmt.Errorf("unmount %s: %w", mount.Mountpoint, err)
		}
	}
	return errors.Join(loseMemory(dir), os.RemoveAll(dir))
}

// loseMemory removes what the agents in dir keep on tmpfs, as a power cut would.
func loseMemory(dir string) error {
	var failures error
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "memory" && entry.Type() == fs.ModeSymlink {
			failures = errors.Join(failures, vault.Remove(path))
		}
		return nil
	})
	return failures
}

// killEverything does to the processes in dir, and to their cgroups, what a power cut would.
func killEverything(dir string) error {
	// All are frozen first, so that none sees another die.
	frozen := freezeEverything(dir)

	var cgroups []string
	for _, process := range frozen {
		cgroups = append(cgroups, process.Cgroups()...)
	}
	slices.Sort(cgroups)

	for deadline := time.Now().Add(Patience); AnyAlive(frozen); time.Sleep(sweepInterval) {
		if time.Now().After(deadline) {
			return fmt.Errorf("processes in %s outlive SIGKILL", dir)
		}

		// A fork that was under way when its parent was stopped may have been missed.
		frozen = slices.DeleteFunc(frozen, func(p Process) bool { return !p.Alive() })
		frozen = append(frozen, freezeEverything(dir)...)
		for _, process := range frozen {
			process.Signal(syscall.SIGKILL)
		}
	}
	return removeCgroups(slices.Compact(cgroups))
}

// freezeEverything stops the processes in dir, and any that they start meanwhile.
func freezeEverything(dir string) []Process {
	var frozen []Process
	for more := true; more; {
		more = false
		for _, row := range processesIn(dir) {
			if !slices.Contains(frozen, row.Process) {
				row.Signal(syscall.SIGSTOP)
				frozen, more = append(frozen, row.Process), true
			}
		}
	}
	return frozen
}

// Cgroups returns the top directories of the cgroups that a supervisor made for itself
// and its tasks, if the process is in them.
func (p Process) Cgroups() []string {
	var dirs []string
	for _, name := range cgroupNames(p.PID) {
		// This program may itself be a task, of a cluster that is not ours.
		if slices.Contains(cgroupNames(os.Getpid()), name) {
			continue
		}
		for _, hierarchy := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/*"} {
			found, _ := filepath.Glob(filepath.Join(hierarchy, name))
			dirs = append(dirs, found...)
		}
	}
	return dirs
}

func cgroupNames(pid int) []string {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return nil
	}

	var names []string
	cgroups, _ := proc.Cgroups() // A process that has exited is in none.
	for _, cgroup := range cgroups {
		top, _, _ := strings.Cut(strings.TrimPrefix(cgroup.Path, "/"), "/")
		if strings.HasPrefix(top, "twine-") && !slices.Contains(names, top) {
			names = append(names, top)
		}
	}
	return names
}

// removeCgroups tries for a while, since the kernel lets go of a dead member a little late.
func removeCgroups(dirs []string) error {
	// A power cut would empty /run too.
	for _, lease := range leasesOf(dirs) {
		_ = os.Remove(lease)
	}

	for deadline := time.Now().Add(Patience); ; time.Sleep(sweepInterval) {
		var err error
		for _, dir := range dirs {
			err = errors.Join(err, removeCgroup(dir))
		}
		if err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func removeCgroup(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() && err == nil {
			err = removeCgroup(filepath.Join(dir, entry.Name()))
		}
	}
	if err == nil {
		err = os.Remove(dir)
	}

	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
