package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/moby/sys/mountinfo"
	"github.com/prometheus/procfs"
)

// describeMachine says what the figures depend on. On a tmpfs, for one, fsync costs nothing.
func describeMachine(t *trial) string {
	dir, err := filepath.EvalSymlinks(os.TempDir())
	t.check(err)
	dir, err = filepath.Abs(dir)
	t.check(err)
	mounts, err := mountinfo.GetMounts(mountinfo.ParentsFilter(dir))
	t.check(err)

	// Of those mounted at one place, the last is on top.
	slices.Reverse(mounts)
	disk := slices.MaxFunc(mounts, func(a, b *mountinfo.Info) int { return len(a.Mountpoint) - len(b.Mountpoint) })

	proc, err := procfs.NewDefaultFS()
	t.check(err)
	load, err := proc.LoadAvg()
	t.check(err)
	cores, err := proc.CPUInfo()
	t.check(err)

	return fmt.Sprintf("%d cores (%s), data on %s, load average %.1f", runtime.NumCPU(), cores[0].ModelName, disk.FSType, load.Load1)
}

// diskUse leaves out mounts, such as containers' roots, which show their layers again.
func diskUse(t *trial, dir string) (bytes float64) {
	// A file that goes while du looks is an error to it, and it still gives the sum.
	output, _ := exec.Command("du", "--summarize", "--one-file-system", "--block-size=1", dir).Output()
	_, err := fmt.Sscan(string(output), &bytes)
	t.check(err)
	return bytes
}
