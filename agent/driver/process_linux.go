package driver

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Status is how a process ended.
type Status struct {
	// Code is the exit code, or 128 plus Signal.
	Code   int            `json:"code"`
	Signal syscall.Signal `json:"signal,omitempty"`
}

func statusOf(wait unix.WaitStatus) *Status {
	if wait.Signaled() {
		return &Status{Code: 128 + int(wait.Signal()), Signal: wait.Signal()}
	}
	return &Status{Code: wait.ExitStatus()}
}

// String returns "exited with code 3" or "killed by SIGSEGV".
func (s Status) String() string {
	if s.Signal == 0 {
		return fmt.Sprintf("exited with code %d", s.Code)
	}
	if name := unix.SignalName(s.Signal); name != "" {
		return "killed by " + name
	}
	return fmt.Sprintf("killed by signal %d", s.Signal)
}

// Process is a process that was started or adopted.
type Process struct {
	Identity

	done   chan struct{}
	status *Status
	// pidfd is set for an adopted process, until its status has been asked for.
	pidfd *os.File
}

// Done is closed when the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Status waits for the exit, and is nil if the exit code was lost. The code of an
// adopted process is lost unless its parent, usually init, reaps it within patience.
func (p *Process) Status(patience time.Duration) *Status {
	<-p.done
	if p.pidfd != nil {
		p.status = reapedStatus(int(p.pidfd.Fd()), patience)
		_ = p.pidfd.Close()
		p.pidfd = nil
	}
	return p.status
}

func (p *Process) finish(status *Status) {
	p.status = status
	close(p.done)
}

// adopt watches a process that is not a child, through the runtime's poller.
func adopt(id Identity) (process *Process, exists bool, err error) {
	process = &Process{Identity: id, done: make(chan struct{})}
	pidfd, err := id.open()
	if errors.Is(err, os.ErrProcessDone) {
		process.finish(nil)
		return process, false, nil
	}
	if err != nil {
		return nil, false, err
	}

	err = unix.SetNonblock(pidfd, true)
	file := os.NewFile(uintptr(pidfd), "pidfd")
	raw, rawErr := file.SyscallConn()
	// Only a file that the poller has taken accepts a deadline.
	if err = errors.Join(err, rawErr, file.SetReadDeadline(time.Time{})); err != nil {
		_ = file.Close()
		return nil, false, err
	}

	process.pidfd = file
	go func() {
		// Read fails only for a closed file or a deadline, and there is neither.
		_ = raw.Read(hasExited)
		process.finish(nil)
	}()
	return process, true, nil
}

func hasExited(pidfd uintptr) bool {
	for {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 0)
		if !errors.Is(err, unix.EINTR) {
			return ready > 0
		}
	}
}

// reapedStatus asks the kernel how another's child ended. Linux tells from 6.15 on, once the child is reaped.
func reapedStatus(pidfd int, patience time.Duration) *Status {
	const interval = 10 * time.Millisecond
	for ; ; patience -= interval {
		info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
		err := unix.IoctlPidfdInfo(pidfd, &info)
		if err == nil && info.Mask&unix.PIDFD_INFO_EXIT != 0 {
			return statusOf(unix.WaitStatus(info.Exit_code))
		}
		if err != nil || patience <= 0 {
			return nil
		}
		time.Sleep(interval)
	}
}
