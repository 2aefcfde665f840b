package driver

import (
	"time"

	"github.com/prometheus/procfs"

	"github.com/twine/twine/structs"
)

// clockTick is the unit of the times in /proc, on every architecture that Go runs on.
const clockTick = 10 * time.Millisecond

// Usage is what a sandbox's processes use.
type Usage struct {
	// CPUTime is a running total. Without a cgroup that counts it, it falls when a process exits that no member waits for.
	CPUTime   time.Duration
	Memory    structs.Bytes
	Processes int
}

// Usage may be called at any time. It takes what it can from the cgroup, and sums the rest over the processes.
func (s *Sandbox) Usage() (usage Usage, err error) {
	pids, err := s.pids()
	if err != nil {
		return usage, err
	}
	usage.Processes = len(pids)

	var known bool
	if s.group != nil {
		usage.CPUTime, known = s.group.CPUTime()
	}
	if !known {
		for _, pid := range pids {
			usage.add(pid)
		}
	}
	if s.group != nil {
		usage.Memory, err = s.group.Memory()
	}
	return usage, err
}

// pids lists the processes. Unlike Members, it may be called at any time.
func (s *Sandbox) pids() (pids []int, err error) {
	if s.group != nil {
		return s.group.Members()
	}

	members, err := (&family{marks: s.family.marks}).members(allProcesses)
	for _, member := range members {
		pids = append(pids, member.PID)
	}
	return pids, err
}

// add counts a process, with the children that it has waited for. One that has just gone counts for nothing.
func (u *Usage) add(pid int) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return
	}
	if stat, err := process.Stat(); err == nil {
		u.CPUTime += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * clockTick
		u.Memory += structs.Bytes(stat.ResidentMemory())
	}
}
