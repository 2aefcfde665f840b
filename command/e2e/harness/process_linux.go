package harness

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// Process names a process. Its start time keeps a reused pid from being taken for it.
type Process struct {
	PID     int
	started uint64
}

func (p Process) stat() (stat procfs.ProcStat, alive bool) {
	proc, err := procfs.NewProc(p.PID)
	if err == nil {
		stat, err = proc.Stat()
	}

	// A process whose first thread is a zombie keeps its files and locks until the last has gone.
	return stat, err == nil && stat.Starttime == p.started && (stat.State != "Z" || stat.NumThreads > 1)
}

// Alive reports whether the process has yet to exit.
func (p Process) Alive() bool {
	_, alive := p.stat()
	return alive
}

// Signal sends a signal, unless the process has exited.
func (p Process) Signal(signal syscall.Signal) {
	if p.Alive() {
		_ = syscall.Kill(p.PID, signal) // It may exit first.
	}
}

// Status returns the process's users and memory.
func (p Process) Status() (procfs.ProcStatus, error) {
	proc, err := procfs.NewProc(p.PID)
	if err != nil {
		return procfs.ProcStatus{}, err
	}
	return proc.NewStatus()
}

// CPUTime returns how much the process has used of all cores together.
func (p Process) CPUTime() time.Duration {
	stat, _ := p.stat()
	return time.Duration(stat.CPUTime() * float64(time.Second))
}

// Getenv returns a variable that the process started with. It returns "" once
// the process has exited, or has written over its environment as nginx does.
func (p Process) Getenv(name string) string {
	proc, err := procfs.NewProc(p.PID)
	if err != nil {
		return ""
	}

	variables, _ := proc.Environ()
	for _, variable := range variables {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}

// AnyAlive reports whether any of the processes has yet to exit.
func AnyAlive(processes []Process) bool { return slices.ContainsFunc(processes, Process.Alive) }

// sighting is a row of the machine's process table.
type sighting struct {
	Process

	parent, session int
	// dir is its working directory.
	dir string
}

// processesIn returns the processes that work in or below dir, and their descendants,
// in the order of their pids. Members are started there, and supervisors and tasks move
// only further down, so this finds those that have lost their parents too. A process with
// a terminal is never one of them, but somebody who is having a look.
func processesIn(dir string) []sighting {
	procs, _ := procfs.AllProcs() // Without /proc, nothing could have been started.
	slices.SortFunc(procs, func(a, b procfs.Proc) int { return a.PID - b.PID })

	var table []sighting
	inside := map[int]bool{}
	for _, proc := range procs {
		cwd, err := proc.Cwd()
		if err != nil || cwd == "" || proc.PID == os.Getpid() {
			continue
		}
		stat, err := proc.Stat()
		if err != nil {
			continue
		}

		cwd = cmp.Or(runDirOf(proc.PID), strings.TrimSuffix(cwd, " (deleted)"))
		table = append(table, sighting{Process{proc.PID, stat.Starttime}, stat.PPID, stat.Session, cwd})
		inside[proc.PID] = stat.TTY == 0 && within(cwd, dir)
	}

	for grown := true; grown; {
		grown = false
		for _, row := range table {
			if inside[row.parent] && !inside[row.PID] {
				inside[row.PID], grown = true, true
			}
		}
	}
	return slices.DeleteFunc(table, func(row sighting) bool { return !inside[row.PID] })
}

func within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

func pick(table []sighting, wanted func(sighting) bool) []Process {
	var processes []Process
	for _, row := range table {
		if wanted(row) {
			processes = append(processes, row.Process)
		}
	}
	return processes
}

func everyone(sighting) bool { return true }
