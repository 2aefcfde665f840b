package driver

import (
	"errors"
	"os"
	"os/signal"
	"sync"

	"golang.org/x/sys/unix"
)

// reaper waits for all children from one goroutine, so that a run costs no thread.
// That includes the orphans of runs, which init might leave to count against their limits.
type reaper struct {
	mu       sync.Mutex
	children map[int]*Process
	// forks are the forks under way. A child may exit before its fork has returned.
	forks map[*earlyExits]struct{}
}

// earlyExits holds the unclaimed exits since a fork began, by pid.
type earlyExits struct{ statuses map[int]*Status }

func startReaper() (*reaper, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, os.NewSyscallError("prctl", err)
	}

	r := &reaper{children: map[int]*Process{}, forks: map[*earlyExits]struct{}{}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	go func() {
		for range exits {
			r.reap()
		}
	}()
	return r, nil
}

func (r *reaper) reap() {
	r.mu.Lock()
	defer r.mu.Unlock()

	for {
		var wait unix.WaitStatus
		pid, err := unix.Wait4(-1, &wait, unix.WNOHANG, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil || pid == 0 {
			return
		}

		if child, ok := r.children[pid]; ok {
			delete(r.children, pid)
			child.finish(statusOf(wait))
			continue
		}
		for fork := range r.forks {
			fork.statuses[pid] = statusOf(wait)
		}
	}
}

// track calls fork, which may be slow, and watches the child that it makes.
func (r *reaper) track(fork func() (pid int, err error)) (*Process, error) {
	early := &earlyExits{statuses: map[int]*Status{}}
	r.mu.Lock()
	r.forks[early] = struct{}{}
	r.mu.Unlock()

	pid, err := fork()

	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.forks, early)
	if err != nil {
		return nil, err
	}

	// Nothing is reaped under the lock, so a child with this pid is the one just made.
	child := &Process{Identity: Identity{PID: pid}, done: make(chan struct{})}
	info, err := inspect(pid)
	if status, exited := early.statuses[pid]; exited && (err != nil || info.parent != os.Getpid()) {
		child.finish(status)
		return child, nil
	}
	if err != nil {
		_ = unix.Kill(pid, unix.SIGKILL)
		return nil, err
	}

	child.Identity = info.Identity
	r.children[pid] = child
	return child, nil
}
