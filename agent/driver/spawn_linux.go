package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// SystemPath is the PATH of a task or a tool that has none of its own.
const SystemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Command is a process to start.
type Command struct {
	// Args[0] is looked up in Env's PATH, unless it has a slash.
	Args []string
	// Env is the whole environment.
	Env []string
	Dir string
	// User is nil to stay the caller's user.
	User           *User
	Stdout, Stderr *os.File
	// Container, if set, is started or, with Args, entered. It has the user, the directory and the variables that Env adds to.
	Container *Container
	// Stdin is nil for no input.
	Stdin *os.File
	// SecondUser, unless it is 0, is the uid and gid of a user that the process may become, and has power over. It needs User.
	SecondUser uint32

	// terminal makes Stdin the controlling terminal.
	terminal  bool
	runcFlags []string
}

// User is whom a process runs as.
type User struct {
	UID    uint32   `json:"uid"`
	GID    uint32   `json:"gid"`
	Groups []uint32 `json:"groups,omitempty"`
}

// CommandError says that a command cannot be run as it is written.
type CommandError struct{ Program, Reason string }

func (e *CommandError) Error() string { return e.Program + ": " + e.Reason }

func (s *Sandbox) spawnAwake(ctx context.Context, command Command, mark uint64) (*Process, error) {
	if command.Container != nil {
		return s.confined(s.spawnInContainer(ctx, command))
	}
	if len(command.Args) == 0 {
		return nil, &CommandError{Program: "the command", Reason: "it is empty"}
	}
	path, err := s.lookUp(ctx, command)
	if err != nil {
		return nil, err
	}

	var process *Process
	OnDisposableThread(func() {
		process, err = s.host.reaper.track(func() (int, error) { return s.fork(path, command, mark) })
	})
	return s.confined(process, err)
}

// OnDisposableThread runs work on a thread that ends with it, so that work may
// change what a child inherits from its thread.
func OnDisposableThread(work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			work()
			return
		}

		// The main thread cannot end. Holding on to it makes the next try land elsewhere.
		OnDisposableThread(work)
		runtime.UnlockOSThread()
	}()
	<-done
}

func (s *Sandbox) fork(path string, command Command, mark uint64) (int, error) {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, os.NewSyscallError("prctl", err)
	}
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil); err != nil {
		return 0, os.NewSyscallError("sigprocmask", err)
	}
	stdin, err := os.Open(os.DevNull)
	if err != nil {
		return 0, err
	}
	defer func() { _ = stdin.Close() }()

	attributes := &syscall.ProcAttr{
		Dir: command.Dir, Env: command.Env, Sys: &syscall.SysProcAttr{Setsid: true, Setctty: command.terminal},
		Files: []uintptr{cmp.Or(command.Stdin, stdin).Fd(), command.Stdout.Fd(), command.Stderr.Fd()},
	}
	defer runtime.KeepAlive(command)
	if user := command.User; user != nil {
		attributes.Sys.Credential = &syscall.Credential{Uid: user.UID, Gid: user.GID, Groups: user.Groups}
	}
	if command.SecondUser != 0 {
		shareNamespace(attributes.Sys, command.User, command.SecondUser)
	}
	fork := func() (int, error) {
		pid, err := syscall.ForkExec(path, command.Args, attributes)
		return pid, explain(command, err)
	}

	if s.group == nil {
		return withMark(mark, fork)
	}
	release, err := s.group.Enter(attributes.Sys)
	if err != nil {
		return 0, fmt.Errorf("enter the cgroup: %w", err)
	}
	defer release()
	return fork()
}

// explain words a failure to start a program that findProgram has found.
func explain(command Command, err error) error {
	if err == nil {
		return nil
	}

	reason := err.Error()
	switch {
	case errors.Is(err, unix.ENOENT):
		reason = "its interpreter or loader is missing; check its #! line, and that it has no Windows line endings"
		if _, err := os.Lstat(command.Dir); err != nil {
			reason = "its directory " + command.Dir + " is gone"
		}
	case errors.Is(err, unix.ENOEXEC):
		reason = "not a program for this machine; a script needs a #! line"
	case errors.Is(err, unix.EACCES):
		reason = deniedTo(command.User)
	case command.SecondUser != 0 && (errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EINVAL)):
		reason = "delegate needs a user namespace, which this machine refuses: " + reason
	case errors.Is(err, unix.E2BIG):
		reason = "its arguments or environment are too long"
	case errors.Is(err, unix.EAGAIN):
		reason = "the task or the machine has too many processes"
	}
	return &CommandError{Program: command.Args[0], Reason: reason}
}
