package cgroup

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/twine/twine/structs"
)

// CPUTime returns what the group has used since it was made. With v1 alone it is known only where cpuacct is mounted with cpu.
func (g *Group) CPUTime() (used time.Duration, known bool) {
	if g.tree.unified != "" {
		microseconds := counter(filepath.Join(g.tree.unified, g.name), "cpu.stat", "usage_usec")
		if microseconds > 0 || g.tree.Version == V2 {
			return time.Duration(microseconds) * time.Microsecond, true
		}
	}

	nanoseconds, err := readNumber(filepath.Join(g.tree.cpu, g.name), "cpuacct.usage")
	return time.Duration(nanoseconds), err == nil
}

// Memory returns what is charged to the group, less its hugepages and the file cache that is inactive.
func (g *Group) Memory() (structs.Bytes, error) {
	dir, file, inactive := filepath.Join(g.tree.memory, g.name), "memory.current", "inactive_file"
	if g.tree.Version == V1 {
		file, inactive = "memory.usage_in_bytes", "total_inactive_file"
	}

	charged, err := readNumber(dir, file)
	if g.tree.chargesHugepages {
		for _, size := range structs.HugepageSizes {
			huge, _ := readNumber(dir, hugetlbPrefix(size)+"current") // The kernel may lack the size.
			charged -= huge
		}
	}
	return structs.Bytes(max(0, charged-counter(dir, "memory.stat", inactive))), err
}

func readNumber(dir, file string) (int64, error) {
	content, err := os.ReadFile(filepath.Join(dir, file))
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(string(bytes.TrimSpace(content)), 10, 64)
}
