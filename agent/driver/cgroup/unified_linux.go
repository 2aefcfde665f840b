package cgroup

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Stalls and traffic are counted only in the v2 hierarchy. Where that is mounted beside those of v1, it has
// no controller, and a run has a group in it for these counts alone.

// findUnified returns the tree's directory in the v2 hierarchy, or "" if runs cannot be born there.
func (t *Tree) findUnified() string {
	if t.Version == V2 {
		return t.cpu
	}
	for _, h := range t.hierarchies {
		// The file is from Linux 5.14, and so proves that the kernel can fork into a group, which it could from 5.7.
		dir := filepath.Join(h.mount, t.name)
		if _, err := os.Stat(filepath.Join(dir, "cgroup.kill")); err == nil && len(h.controllers) == 0 {
			return dir
		}
	}
	return ""
}

// enterUnified has a fork be born in the group's v2 twin. A run that has none is only measured less.
func (g *Group) enterUnified(attributes *syscall.SysProcAttr) (release func()) {
	if g.tree.unified == "" {
		return func() {}
	}

	path := filepath.Join(g.tree.unified, g.name)
	_ = os.Mkdir(path, 0o755) // Opening it tells whether it is there.
	dir, err := os.Open(path)
	if err != nil {
		return func() {}
	}
	attributes.UseCgroupFD, attributes.CgroupFD = true, int(dir.Fd())
	return func() { _ = dir.Close() }
}

// Stalled returns for how long, in all, some member has waited for "cpu", "memory" or "io".
func (g *Group) Stalled(resource string) (total time.Duration, known bool) {
	if g.tree.unified == "" {
		return 0, false
	}

	content, _ := os.ReadFile(filepath.Join(g.tree.unified, g.name, resource+".pressure"))
	some, _, _ := strings.Cut(string(content), "\n")
	_, text, _ := strings.Cut(some, " total=")
	microseconds, err := strconv.ParseInt(text, 10, 64)
	return time.Duration(microseconds) * time.Microsecond, err == nil
}
