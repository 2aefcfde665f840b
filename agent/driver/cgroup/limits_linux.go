package cgroup

import (
	"strconv"
	"strings"

	"github.com/twine/twine/structs"
)

// MaxProcesses bounds the processes and threads of one group.
const MaxProcesses = 8192

// periodMicroseconds is the kernel's default period, over which a CPU cap is measured.
const periodMicroseconds = 100_000

type setting struct {
	controller, file, value string
	// optional says that some kernels lack the file.
	optional bool
}

// Limits returns what a group is held to for these resources. A task's hugepages are beside its memory, also where the kernel adds them.
func (t *Tree) Limits(resources structs.TaskResources) structs.TaskResources {
	if t.chargesHugepages && resources.Memory > 0 {
		resources.Memory += resources.Hugepages.Bytes()
	}
	return resources
}

// settings returns what to write, in order. A zero resource is not limited.
func settings(version string, resources structs.TaskResources) []setting {
	list := []setting{{controller: "pids", file: "pids.max", value: strconv.Itoa(MaxProcesses)}}
	add := func(controller, file string, value int64, optional bool) {
		list = append(list, setting{controller, file, strconv.FormatInt(value, 10), optional})
	}

	if resources.CPU > 0 {
		list = append(list, cpuShare(version, resources.CPU))
	}
	if resources.CPUMax > 0 {
		add("cpu", quotaFiles[version], quotaOf(resources.CPUMax), false)
	}

	switch memory := int64(resources.Memory); {
	case memory == 0:
	case version == V1:
		add("memory", "memory.limit_in_bytes", memory, false)
		add("memory", "memory.memsw.limit_in_bytes", memory, true)
		add("memory", "memory.swappiness", 0, true)
	default:
		add("memory", "memory.max", memory, false)
		add("memory", "memory.swap.max", 0, true)
		add("memory", "memory.oom.group", 1, false)
	}
	return list
}

// hugepageLimits give a task none of a size that it has not asked for, since the pool is all promised to those that have.
// The limit on reservations makes mmap fail, where that on faults alone would end the task with SIGBUS.
func hugepageLimits(version string, pages structs.Hugepages) (list []setting) {
	suffix := map[string]string{V1: "limit_in_bytes", V2: "max"}[version]
	for _, size := range structs.HugepageSizes {
		prefix := hugetlbPrefix(size)
		limit := strconv.FormatInt(int64(pages[size])*int64(structs.HugepageBytes(size)), 10)
		list = append(list, setting{"hugetlb", prefix + suffix, limit, true}, setting{"hugetlb", prefix + "rsvd." + suffix, limit, true})
	}
	return list
}

// hugetlbPrefix begins the names of the files for a size of page, which the kernel spells "2MB".
func hugetlbPrefix(size string) string { return "hugetlb." + strings.Replace(size, "i", "", 1) + "." }

// cpuShare gives one core the kernel's default weight.
func cpuShare(version string, cpu structs.CPU) setting {
	file, weight := "cpu.weight", min(max(scale(cpu, 100), 1), 10_000)
	if version == V1 {
		file, weight = "cpu.shares", min(max(scale(cpu, 1024), 2), 1<<18)
	}
	return setting{controller: "cpu", file: file, value: strconv.FormatInt(weight, 10)}
}

func scale(cpu structs.CPU, perCore int64) int64 { return int64(cpu) * perCore / int64(structs.Core) }
