package cgroup

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/twine/twine/structs"
)

// CPUTime returns what the group has used since it was made. On v1 it is known only where cpuacct is mounted with cpu.
func (g *Group) CPUTime() (used time.Duration, known bool) {
	dir := filepath.Join(g.tree.cpu, g.name)
	if g.tree.Version == V2 {
		return time.Duration(counter(dir, "cpu.stat", "usage_usec")) * time.Microsecond, true
	}

	nanoseconds, err := readNumber(dir, "cpuacct.usage")
	return time.Duration(nanoseconds), err == nil
}

// Memory returns what is charged to the group, less the file cache that is inactive.
func (g *Group) Memory() (structs.Bytes, error) {
	dir, file, inactive := filepath.Join(g.tree.memory, g.name), "memory.current", "inactive_file"
	if g.tree.Version == V1 {
		file, inactive = "memory.usage_in_bytes", "total_inactive_file"
	}

	charged, err := readNumber(dir, file)
	return structs.Bytes(max(0, charged-counter(dir, "memory.stat", inactive))), err
}

func readNumber(dir, file string) (int64, error) {
	content, err := os.ReadFile(filepath.Join(dir, file))
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(string(bytes.TrimSpace(content)), 10, 64)
}
