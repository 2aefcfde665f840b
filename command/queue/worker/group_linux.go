package worker

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/structs"
)

const (
	// maxProcesses bounds the processes and threads of one item.
	maxProcesses = 1024
	// killPatience is how long what an item has left behind may take to die.
	killPatience = 30 * time.Second
)

// subtree is the cgroups that the task has been delegated. On v2 the directories are one.
type subtree struct {
	unified           bool
	cpu, memory, pids string
}

func findSubtree() *subtree {
	if os.Getenv(structs.CgroupVersionVariable) == "" {
		return nil
	}
	return &subtree{
		unified: os.Getenv(structs.CgroupVersionVariable) == "v2",
		cpu:     os.Getenv(structs.CgroupCPUVariable), memory: os.Getenv(structs.CgroupMemoryVariable),
		pids: os.Getenv(structs.CgroupPidsVariable),
	}
}

// group is the cgroup of one slot. The worker's user owns its files, so an item can neither leave it nor lift its limits.
type group struct {
	subtree

	// These stay open: the directory on v2, and the counts of processes and of memory.
	dir, processes, usage *os.File
}

func (t *subtree) group(name string) *group {
	return &group{subtree: subtree{t.unified, filepath.Join(t.cpu, name), filepath.Join(t.memory, name), filepath.Join(t.pids, name)}}
}

func (t *subtree) dirs() []string {
	return slices.Compact(slices.Sorted(slices.Values([]string{t.cpu, t.memory, t.pids})))
}

func set(dir, file string, value int64) error {
	handle, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = handle.WriteString(strconv.FormatInt(value, 10))
	return errors.Join(err, handle.Close())
}

// setIfThere is for a file that some kernels lack.
func setIfThere(dir, file string, value int64) error {
	if err := set(dir, file, value); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// create has the calling thread's children born in the group. On v1 that takes moving the thread itself.
func (g *group) create(l limits) (err error) {
	for _, dir := range g.dirs() {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}
	if err := set(g.pids, "pids.max", maxProcesses); err != nil {
		return err
	}
	if g.processes, err = os.Open(filepath.Join(g.pids, "pids.current")); err != nil {
		return err
	}

	if g.unified {
		return g.createV2(l)
	}
	return g.createV1(l)
}

func (g *group) createV2(l limits) error {
	var dirErr, usageErr error
	g.dir, dirErr = os.Open(g.pids)
	g.usage, usageErr = os.Open(filepath.Join(g.memory, "memory.current"))

	return errors.Join(dirErr, usageErr,
		set(g.cpu, "cpu.weight", min(max(int64(l.cpu*100/structs.Core), 1), 10_000)),
		set(g.memory, "memory.max", int64(l.memory)), setIfThere(g.memory, "memory.swap.max", 0), set(g.memory, "memory.oom.group", 1))
}

func (g *group) createV1(l limits) (err error) {
	g.usage, err = os.Open(filepath.Join(g.memory, "memory.usage_in_bytes"))
	err = errors.Join(err,
		set(g.cpu, "cpu.shares", min(max(int64(l.cpu*1024/structs.Core), 2), 1<<18)),
		set(g.memory, "memory.limit_in_bytes", int64(l.memory)), setIfThere(g.memory, "memory.memsw.limit_in_bytes", int64(l.memory)),
		setIfThere(g.memory, "memory.swappiness", 0))

	for _, dir := range g.dirs() {
		err = errors.Join(err, set(dir, "tasks", 0))
	}
	return err
}

func (g *group) enter(attributes *syscall.SysProcAttr) {
	if g.unified {
		attributes.UseCgroupFD, attributes.CgroupFD = true, int(g.dir.Fd())
	}
}

// readCount returns -1 for a file that cannot be read.
func readCount(file *os.File) int64 {
	var text [32]byte
	length, _ := unix.Pread(int(file.Fd()), text[:], 0)
	count, err := strconv.ParseInt(string(bytes.TrimSpace(text[:max(0, length)])), 10, 64)
	if err != nil {
		return -1
	}
	return count
}

// holdsLittle reports whether the next item would have its limits to itself. Files in a tmpfs stay charged, as do unreaped processes.
func (g *group) holdsLittle(limit structs.Bytes) bool {
	used := readCount(g.usage)
	return used >= 0 && used <= int64(limit/16) && g.isEmpty()
}

// isEmpty allows for the slot's own thread on v1.
func (g *group) isEmpty() bool {
	count := readCount(g.processes)
	return count == 0 || count == 1 && !g.unified
}

// empty kills all that an item has left behind, and returns when they have exited.
func (g *group) empty() error {
	if g.isEmpty() {
		return nil
	}
	if err := set(g.pids, "pids.max", 0); err != nil {
		return err
	}

	for began, pause := time.Now(), time.Millisecond; time.Since(began) < killPatience; pause = min(2*pause, time.Second) {
		switch left, err := g.killMembers(); {
		case err != nil:
			return err
		case !left:
			return set(g.pids, "pids.max", maxProcesses)
		}
		time.Sleep(pause)
	}
	return fmt.Errorf("a process of it has outlived SIGKILL by %s", killPatience)
}

// killMembers signals only a process that is listed both before and after its pidfd is opened, and so never a stranger with its pid.
func (g *group) killMembers() (left bool, _ error) {
	before, err := g.members()
	handles := map[int]int{}
	for _, pid := range before {
		if handle, err := unix.PidfdOpen(pid, 0); err == nil {
			handles[pid] = handle
		}
	}

	after, laterErr := g.members()
	for pid, handle := range handles {
		if slices.Contains(after, pid) {
			_ = unix.PidfdSendSignal(handle, unix.SIGKILL, nil, 0)
		}
		_ = unix.Close(handle)
	}
	return len(after) > 0, errors.Join(err, laterErr)
}

func (g *group) members() (pids []int, _ error) {
	text, err := os.ReadFile(filepath.Join(g.pids, "cgroup.procs"))
	for field := range strings.FieldsSeq(string(text)) {
		if pid, _ := strconv.Atoi(field); pid > 0 && pid != os.Getpid() {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

func (g *group) outOfMemory() bool {
	file := "memory.oom_control"
	if g.unified {
		file = "memory.events"
	}

	text, _ := os.ReadFile(filepath.Join(g.memory, file))
	_, count, found := strings.Cut(string(text), "\noom_kill ")
	return found && !strings.HasPrefix(count, "0")
}

// remove is called on the thread that called create. On v1 that first moves up, into the subtree itself.
func (g *group) remove() {
	_, _, _ = g.dir.Close(), g.processes.Close(), g.usage.Close()
	for _, dir := range g.dirs() {
		if !g.unified {
			_ = set(filepath.Dir(dir), "tasks", 0)
		}
		_ = unix.Rmdir(dir)
	}
}
