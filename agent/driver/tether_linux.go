package driver

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxTethered bounds the process groups of one Tether, each of which takes two descriptors.
const maxTethered = 64

// Tether has the kernel kill process groups when this process dies, however it does.
//
// For each group it holds both ends of a pipe, which are set to send the group SIGKILL on any
// event. Whichever end is closed first is an event for the other. PR_SET_PDEATHSIG would reach
// no child of the task, and fires when the thread that forked it ends.
type Tether struct {
	mu    sync.Mutex
	pipes map[int][2]int
	cut   bool
}

// Hold adds a process group. After Cut, that kills it at once.
func (t *Tether) Hold(group int) error {
	t.mu.Lock()
	defer t.mu.Unlock()

	if _, held := t.pipes[group]; held || len(t.pipes) == maxTethered {
		return nil
	}
	pipe, err := armPipe(group)
	if err != nil {
		return fmt.Errorf("tie process group %d to the supervisor: %w", group, err)
	}

	if t.cut {
		closePipe(pipe)
		return nil
	}
	if t.pipes == nil {
		t.pipes = map[int][2]int{}
	}
	t.pipes[group] = pipe
	return nil
}

// HoldLeader adds the group that a process was started to lead, unless that has ended already.
func (t *Tether) HoldLeader(process *Process) error {
	if err := t.Hold(process.PID); !errors.Is(err, unix.ESRCH) {
		return err
	}
	return nil
}

// Follow holds the groups that the sandbox's members are in now, and lets go of those that have ended.
func (t *Tether) Follow(sandbox *Sandbox) error {
	members, err := sandbox.Members()
	for _, member := range members {
		// A child that is being started is in this process's own group for a moment.
		if info, gone := inspect(member.PID); gone == nil && info.Identity == member && info.group != unix.Getpgrp() {
			err = errors.Join(err, t.Hold(info.group))
		}
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	for group, pipe := range t.pipes {
		if errors.Is(unix.Kill(-group, 0), unix.ESRCH) {
			closePipe(pipe)
			delete(t.pipes, group)
		}
	}
	return err
}

// Cut kills the groups.
func (t *Tether) Cut() {
	t.mu.Lock()
	defer t.mu.Unlock()

	for _, pipe := range t.pipes {
		closePipe(pipe)
	}
	t.pipes, t.cut = nil, true
}

// armPipe names the group to the kernel once, so a later one with the same number is safe.
func armPipe(group int) (pipe [2]int, err error) {
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return pipe, err
	}

	for _, end := range pipe {
		for _, setting := range [][2]int{{unix.F_SETOWN, -group}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
			if _, err := unix.FcntlInt(uintptr(end), setting[0], setting[1]); err != nil {
				closePipe(pipe)
				return pipe, err
			}
		}
	}
	return pipe, nil
}

func closePipe(pipe [2]int) { _, _ = unix.Close(pipe[0]), unix.Close(pipe[1]) }

// HoldNamespace makes a PID namespace whose processes all die when the tether is cut or the lifeline is closed.
// The tether cannot kill a namespace's first process, so it kills the one child that the first process waits for.
func (t *Tether) HoldNamespace(host *Host, dir string) (path string, lifeline *os.File, err error) {
	reader, lifeline, err := os.Pipe()
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = reader.Close() }()

	first, err := host.reaper.track(func() (int, error) {
		return syscall.ForkExec("/bin/sh", []string{"sh", "-c", "cat; exit"}, &syscall.ProcAttr{
			Dir: dir, Env: []string{toolPath}, Files: []uintptr{reader.Fd(), reader.Fd(), reader.Fd()},
			Sys: &syscall.SysProcAttr{Setsid: true, Cloneflags: unix.CLONE_NEWPID},
		})
	})
	if err == nil {
		err = t.Hold(first.PID)
	}
	if err != nil {
		return "", nil, errors.Join(err, lifeline.Close())
	}
	return fmt.Sprintf("/proc/%d/ns/pid", first.PID), lifeline, nil
}
