package driver

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/driver/cgroup"
)

// Sandbox holds the processes of one run: in a cgroup with its limits, or failing
// that as a family. Exec may be called at any time; the other methods are for one
// goroutine.
type Sandbox struct {
	host *Host
	// group is nil without cgroups.
	group  *cgroup.Group
	family *family
	execs  atomic.Uint64
	// lookups has room for one, so a check of a program that hangs does not leave a thread each time.
	lookups chan struct{}

	alarm       *os.File
	outOfMemory atomic.Bool
	metering    metering

	yields       bool
	reachedLimit atomic.Bool
	// spawning is shared by the starts that are under way.
	spawning  sync.RWMutex
	suspended atomic.Bool
}

func newSandbox(host *Host, name string) *Sandbox {
	return &Sandbox{host: host, family: &family{marks: marksOf(host.owner, name)}, lookups: make(chan struct{}, 1)}
}

// Start starts a process in the sandbox. The error is a sentence about the command,
// or that of ctx, which bounds only the search for the program.
func (s *Sandbox) Start(ctx context.Context, command Command) (*Process, error) {
	process, err := s.spawn(ctx, command, s.family.marks.first)
	if err == nil {
		s.family.addLeader(process.Identity)
	}
	return process, err
}

// Adopt watches a process that an earlier Host started in the sandbox during this
// boot. If it has gone, the result is done and its status is lost.
func (s *Sandbox) Adopt(id Identity) (*Process, error) {
	process, exists, err := adopt(id)
	if exists {
		s.family.addLeader(id)
	}
	return process, err
}

// Members lists the processes that are alive.
func (s *Sandbox) Members() ([]Identity, error) {
	if s.group == nil {
		return s.family.members(allProcesses)
	}

	before, err := s.group.Members()
	if err != nil || len(before) == 0 {
		return nil, err
	}
	found, err := inspectAll(before)
	if err != nil {
		return nil, err
	}

	// A pid that is listed both before and after it was inspected has not passed to a stranger.
	after, err := s.group.Members()
	slices.Sort(after)
	var members []Identity
	for _, info := range found {
		if _, listed := slices.BinarySearch(after, info.PID); listed {
			members = append(members, info.Identity)
		}
	}
	return members, err
}

// Signal signals every member.
func (s *Sandbox) Signal(signal syscall.Signal) error {
	members, err := s.Members()
	return errors.Join(err, signalAll(members, signal))
}

func signalAll(members []Identity, signal syscall.Signal) error {
	var failure error
	for _, member := range members {
		if err := member.Signal(signal); err != nil {
			failure = err
		}
	}
	return failure
}

// Destroy kills every member, and removes the sandbox if there was none. It does
// not wait, so it is called until it reports that the sandbox is gone.
func (s *Sandbox) Destroy() (gone bool, err error) {
	if s.group != nil {
		s.group.StopForks()
	}
	members, err := s.Members()
	if err != nil || len(members) > 0 {
		return false, errors.Join(err, signalAll(members, unix.SIGKILL))
	}

	if s.group != nil {
		if s.group.OutOfMemory() {
			s.outOfMemory.Store(true)
			s.reachedLimit.Store(s.ReachedLimit())
		}
		// Removal rings the alarm too.
		if s.alarm != nil {
			_ = s.alarm.Close()
		}
		s.metering.end()
		if err := s.group.Remove(); err != nil {
			return false, err
		}
	}
	s.host.reaper.reap()
	return true, nil
}

// OutOfMemory reports whether the kernel killed a member for lack of memory, in
// which case all the others are killed too. It stays true after Destroy.
func (s *Sandbox) OutOfMemory() bool {
	return s.outOfMemory.Load() || s.group != nil && s.group.OutOfMemory()
}

// watchMemory does on cgroup v1 what the kernel does on v2: a run that has lost
// some process at random does not limp on.
func (s *Sandbox) watchMemory() (err error) {
	if s.alarm, err = s.group.MemoryAlarm(); s.alarm == nil {
		return err
	}
	s.group.ExtendAlarm(s.alarm)

	go func() {
		// The first look is for a kill that happened while nobody watched.
		for wait := time.Duration(0); !s.awaitMemoryKill(wait); wait = memoryKillPatience {
			if _, err := s.alarm.Read(make([]byte, 8)); err != nil {
				return
			}
		}
		// Kill first: a member that saw a fork fail would exit with a code and an error of its own.
		_ = s.Signal(unix.SIGKILL)
		s.group.StopForks()
		_ = s.Signal(unix.SIGKILL)
	}()
	return nil
}

// memoryKillPatience is how long after an alarm the kill may come. None does when
// the kernel finds its victim in another group.
const memoryKillPatience = 2 * time.Second

func (s *Sandbox) awaitMemoryKill(patience time.Duration) bool {
	const interval = 5 * time.Millisecond
	for ; !s.group.OutOfMemory(); patience -= interval {
		if patience <= 0 {
			return false
		}
		time.Sleep(interval)
	}
	return true
}
