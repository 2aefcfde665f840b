package cgroup

import (
	"strconv"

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

// settings returns what to write, in order. A zero resource is not limited.
func settings(version string, resources structs.TaskResources) []setting {
	list := []setting{{controller: "pids", file: "pids.max", value: strconv.Itoa(MaxProcesses)}}
	add := func(controller, file string, value int64, optional bool) {
		list = append(list, setting{controller, file, strconv.FormatInt(value, 10), optional})
	}
	cores := func(cpu structs.CPU, perCore int64) int64 { return int64(cpu) * perCore / int64(structs.Core) }

	weightFile, quotaFile, weight := "cpu.weight", "cpu.max", min(max(cores(resources.CPU, 100), 1), 10_000)
	if version == V1 {
		weightFile, quotaFile, weight = "cpu.shares", "cpu.cfs_quota_us", min(max(cores(resources.CPU, 1024), 2), 1<<18)
	}
	if resources.CPU > 0 {
		add("cpu", weightFile, weight, false)
	}
	if resources.CPUMax > 0 {
		// The kernel takes no quota under a millisecond.
		add("cpu", quotaFile, max(cores(resources.CPUMax, periodMicroseconds), 1000), false)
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
