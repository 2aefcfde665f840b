package worker

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/command/queue/wire"
	"github.com/twine/twine/structs"
)

const (
	defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	chunkBytes  = 32 << 10
	// maxLastReads is enough for a full pipe of the largest size that a user can ask for.
	maxLastReads = 1 << 20 / chunkBytes
	crowdedPause = 3 * time.Second
)

// attempt is one start of one item. Only kill and wasKilled are for other threads than its slot's.
type attempt struct {
	*wire.Start

	worker *worker
	// room is how much more output is kept, sent how much has been, and cut how much was not.
	room, sent, cut int

	mutex  sync.Mutex
	killed bool
	// pid is set until the process is reaped, so it is never another's.
	pid int
}

// kill reports whether it is the first.
func (a *attempt) kill() (first bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()

	if first, a.killed = !a.killed, true; a.pid != 0 {
		_ = unix.Kill(-a.pid, unix.SIGKILL)
	}
	return first
}

func (a *attempt) wasKilled() bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.killed
}

func (a *attempt) setPID(pid int) {
	a.mutex.Lock()
	defer a.mutex.Unlock()

	if a.pid = pid; a.killed && pid != 0 {
		_ = unix.Kill(-pid, unix.SIGKILL)
	}
}

// execute returns when the item and all that it started have gone. Its error is the worker's own.
func (s *slot) execute(a *attempt) (exit wire.Exit, _ error) {
	var stdout, stderr [2]int
	if err := errors.Join(s.pipe(&stdout), s.pipe(&stderr)); err != nil {
		return exit, err
	}
	defer func() { _, _ = unix.Close(stdout[0]), unix.Close(stderr[0]) }()

	pid, handle, err := s.spawn(a, stdout[1], stderr[1])
	_, _ = unix.Close(stdout[1]), unix.Close(stderr[1])
	if err != nil {
		// A lack of processes may be the doing of the items beside it. Without a pause it would use up all its tries at once.
		exit = wire.Exit{Reason: fmt.Sprintf("could not start %.200q: %v", a.Spec.Command[0], err), Interrupted: errors.Is(err, unix.EAGAIN)}
		if exit.Interrupted {
			time.Sleep(crowdedPause)
		}
		return exit, nil
	}
	defer func() { _ = unix.Close(handle) }()
	a.setPID(pid)

	watched := []unix.PollFd{{Fd: int32(stdout[0])}, {Fd: int32(stderr[0])}, {Fd: int32(handle)}}
	overdue, watchErr := s.watch(a, watched)
	status, reapErr := s.reap(a, pid)
	if err := errors.Join(watchErr, reapErr); err != nil {
		return exit, err
	}

	for stream := range 2 {
		// Without a cgroup, a process that has got away may write for ever.
		for reads := 0; reads < maxLastReads && s.pass(a, watched, stream); {
			reads++
		}
	}
	return s.describe(a, status, overdue), nil
}

// pipe makes one whose reading end does not block, and that the item can open again as /dev/stdout.
func (s *slot) pipe(ends *[2]int) error {
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return os.NewSyscallError("pipe", err)
	}
	_, err := unix.FcntlInt(uintptr(ends[0]), unix.F_SETFL, unix.O_NONBLOCK)
	if err == nil && s.user != nil {
		err = unix.Fchown(ends[1], int(s.user.Uid), int(s.user.Gid))
	}
	return os.NewSyscallError("prepare a pipe", err)
}

func (s *slot) spawn(a *attempt, stdout, stderr int) (pid, handle int, _ error) {
	variables := map[string]string{"PATH": defaultPath, "HOME": s.dir, "TMPDIR": s.dir}
	maps.Copy(variables, a.Spec.Env)
	variables["TWINE_ITEM"], variables["TWINE_ATTEMPT"], variables["TWINE_BATCH"] = strconv.Itoa(a.Item), strconv.Itoa(a.Number), a.Batch

	program, err := findProgram(a.Spec.Command[0], variables["PATH"])
	if err != nil {
		return 0, 0, err
	}

	attributes := &syscall.ProcAttr{
		Dir: s.dir, Files: []uintptr{s.stdin.Fd(), uintptr(stdout), uintptr(stderr)},
		Sys: &syscall.SysProcAttr{Setsid: true, Credential: s.user, PidFD: &handle},
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		attributes.Env = append(attributes.Env, name+"="+variables[name])
	}
	if s.group != nil {
		s.group.enter(attributes.Sys)
	}

	pid, err = syscall.ForkExec(program, a.Spec.Command, attributes)
	return pid, handle, err
}

// findProgram skips relative entries of the search path, since an item's directory is empty.
func findProgram(name, search string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}

	for _, dir := range filepath.SplitList(search) {
		var info unix.Stat_t
		path := filepath.Join(dir, name)
		if filepath.IsAbs(dir) && unix.Stat(path, &info) == nil && info.Mode&unix.S_IFMT == unix.S_IFREG && info.Mode&0o111 != 0 {
			return path, nil
		}
	}
	if strings.Contains(name, " ") {
		return "", errors.New("it is not in PATH; an item runs with no shell, so give each argument by itself")
	}
	return "", errors.New("it is not in PATH")
}

// watch passes output on until the process has exited or its time is up. It polls the two streams, and then the pidfd.
func (s *slot) watch(a *attempt, watched []unix.PollFd) (overdue bool, _ error) {
	for i := range watched {
		watched[i].Events = unix.POLLIN
	}

	for end := time.Now().Add(a.Spec.TimeLimit.Std()); watched[2].Revents == 0; {
		left := time.Until(end)
		if left <= 0 {
			// It may have ended in time, while its output was held up.
			ready, _ := unix.Poll(watched[2:], 0)
			return ready <= 0, nil
		}
		if _, err := unix.Poll(watched, int(left.Milliseconds())+1); err != nil && !errors.Is(err, unix.EINTR) {
			return false, os.NewSyscallError("poll", err)
		}

		began := time.Now()
		for stream := range 2 {
			if watched[stream].Revents != 0 {
				s.pass(a, watched, stream)
			}
		}
		// The time in which its output was held up, while the dispatcher was away, is not the item's.
		if held := time.Since(began); held > time.Second {
			end = end.Add(held)
		}
	}
	return false, nil
}

// pass reads once, and reports whether there was something. What is over the limit is read too, so that the item goes on.
func (s *slot) pass(a *attempt, watched []unix.PollFd, stream int) bool {
	if watched[stream].Fd < 0 {
		return false
	}
	length, err := unix.Read(int(watched[stream].Fd), s.buffer)
	if length <= 0 {
		if err == nil {
			watched[stream].Fd = -1
		}
		return false
	}

	kept := min(length, a.room)
	if kept > 0 {
		chunk := structs.OutputChunk{Stderr: stream == 1, Data: bytes.Clone(s.buffer[:kept])}
		a.worker.wrote(a, &wire.Output{OutputChunk: chunk, Offset: a.sent})
	}
	a.room, a.sent, a.cut = a.room-kept, a.sent+kept, a.cut+length-kept
	return true
}

// reap kills the item's process group while its id is still taken, and then whatever else is in its cgroup.
func (s *slot) reap(a *attempt, pid int) (status unix.WaitStatus, err error) {
	_ = unix.Kill(-pid, unix.SIGKILL)
	a.setPID(0)

	for _, err = unix.Wait4(pid, &status, 0, nil); errors.Is(err, unix.EINTR); {
		_, err = unix.Wait4(pid, &status, 0, nil)
	}
	if err != nil || s.group == nil {
		return status, os.NewSyscallError("wait", err)
	}
	return status, s.group.empty()
}

func (s *slot) describe(a *attempt, status unix.WaitStatus, overdue bool) wire.Exit {
	exit := wire.Exit{Code: new(status.ExitStatus()), Cut: a.cut}
	if status.Signaled() {
		exit.Code = new(128 + int(status.Signal()))
		exit.Reason = "it was killed by " + cmp.Or(unix.SignalName(status.Signal()), status.Signal().String())
	}

	switch {
	case overdue:
		exit.Reason = fmt.Sprintf("it ran past its time limit of %s", a.Spec.TimeLimit)
	case s.group != nil && s.group.outOfMemory():
		exit.Reason = fmt.Sprintf("it ran out of memory (limit %s)", a.Spec.Memory)
	}
	return exit
}
