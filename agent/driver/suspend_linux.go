package driver

import (
	"context"
	"errors"

	"golang.org/x/sys/unix"
)

var (
	// ErrSuspended refuses a start in a sandbox that is suspended.
	ErrSuspended = errors.New("the task is suspended")
	// ErrBusy says that a process is being started, and that Suspend may be tried again.
	ErrBusy = errors.New("a process is being started in it")
)

// Suspend freezes the members: with the cgroup's freezer, or else with SIGSTOP. The main process is
// stopped first and continued last, so that its state tells a later Host how far this one has come.
func (s *Sandbox) Suspend(main *Process) error {
	// A child that froze between its fork and its exec would hold up the thread that forks, and with that the runtime.
	if !s.spawning.TryLock() {
		return ErrBusy
	}
	s.suspended.Store(true)
	s.spawning.Unlock()

	if s.group != nil && s.group.Freezes() {
		return s.group.Freeze(true)
	}
	return errors.Join(main.Signal(unix.SIGSTOP), s.sweep(func(member Identity) error { return member.Signal(unix.SIGSTOP) }))
}

// Resume undoes Suspend. The two must not be called at once.
func (s *Sandbox) Resume(main *Process) (err error) {
	if s.group != nil && s.group.Freezes() {
		err = s.group.Freeze(false)
	} else {
		err = errors.Join(s.sweep(func(member Identity) error {
			if member == main.Identity {
				return nil
			}
			return member.Signal(unix.SIGCONT)
		}), main.Signal(unix.SIGCONT))
	}

	s.suspended.Store(err != nil)
	return err
}

// Suspended reports whether Suspend has been called since Resume last succeeded.
func (s *Sandbox) Suspended() bool { return s.suspended.Load() }

// WasSuspended reports whether an earlier Host has left the sandbox suspended, in whole or in part.
func (s *Sandbox) WasSuspended(main *Process) bool {
	if s.group != nil && s.group.Freezes() {
		return s.group.Frozen()
	}
	info, err := inspect(main.PID)
	return err == nil && info.Identity == main.Identity && info.stopped
}

// spawn starts a process, unless the sandbox is suspended.
func (s *Sandbox) spawn(ctx context.Context, command Command, mark uint64) (*Process, error) {
	s.spawning.RLock()
	defer s.spawning.RUnlock()
	if s.Suspended() {
		return nil, ErrSuspended
	}

	process, err := s.spawnAwake(ctx, command, mark)
	if err == nil && s.yields {
		s.exposeToKiller()
	}
	return process, err
}
