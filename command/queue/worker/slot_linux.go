package worker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/command/queue/wire"
	"github.com/twine/twine/structs"
)

// maxIdleSlots bounds those that are kept for later items.
const maxIdleSlots = 64

// limits are what a slot is made for.
type limits struct {
	cpu    structs.CPU
	memory structs.Bytes
}

// slots keeps a thread, a cgroup and a directory from one item for the next, if that has left them clean and has the same
// limits. To make and remove them costs more than a short command does.
type slots struct {
	dir string
	// user is nil without a second user, and subtree without cgroups.
	user    *syscall.Credential
	subtree *subtree
	stdin   *os.File

	mutex sync.Mutex
	idle  []*slot
	made  int
}

type slot struct {
	*slots
	limits

	dir   string
	group *group
	// work is closed to end the slot.
	work   chan *attempt
	buffer []byte
}

func newSlots() (_ *slots, err error) {
	taskDir := os.Getenv("TWINE_TASK_DIR")
	if taskDir == "" {
		return nil, errors.New("this is no task; `twine queue create` starts a queue's workers")
	}

	s := &slots{dir: filepath.Join(taskDir, "items"), subtree: findSubtree()}
	if second, err := strconv.ParseUint(os.Getenv(structs.SecondUserVariable), 10, 32); err == nil {
		s.user = &syscall.Credential{Uid: uint32(second), Gid: uint32(second)}
	}
	if s.stdin, err = os.Open(os.DevNull); err != nil {
		return nil, err
	}

	// Items pass through to their directories, and can neither list nor change these two.
	if err := errors.Join(os.RemoveAll(s.dir), os.Mkdir(s.dir, 0o711), os.Chmod(taskDir, 0o711)); err != nil {
		return nil, err
	}
	return s, s.try()
}

// try makes one slot, so that a worker that cannot fails before it is given any item.
func (s *slots) try() error {
	trial := s.newSlot(limits{structs.DefaultItemCPU, structs.DefaultItemMemory})
	failure := make(chan error)
	onOwnThread(func() {
		defer trial.remove()
		failure <- trial.prepare()
	})
	return <-failure
}

func (s *slots) lacks() string {
	switch {
	case s.user == nil:
		return "with no limits and with the worker's own rights, since their agent is not root"
	case s.subtree == nil:
		return "with no limits on CPU and memory, since their machine has no cgroups"
	}
	return ""
}

func (s *slots) newSlot(wanted limits) *slot {
	s.made++
	name := strconv.Itoa(s.made)

	made := &slot{slots: s, limits: wanted, dir: filepath.Join(s.dir, name), work: make(chan *attempt, 1)}
	if s.subtree != nil {
		made.group = s.subtree.group(name)
	}
	return made
}

// run does not wait.
func (s *slots) run(a *attempt) {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	wanted := limits{a.Spec.CPU, a.Spec.Memory}
	for at, idle := range slices.Backward(s.idle) {
		if idle.limits == wanted {
			s.idle = slices.Delete(s.idle, at, at+1)
			idle.work <- a
			return
		}
	}

	made := s.newSlot(wanted)
	made.work <- a
	onOwnThread(func() { made.serve(a.worker) })
}

// onOwnThread starts work on a thread that ends with it. That is never the main one, whose cgroup pays for the process's memory.
func onOwnThread(work func()) {
	locked := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == os.Getpid() {
			// Holding on to it makes the next try land elsewhere.
			onOwnThread(work)
			runtime.UnlockOSThread()
			close(locked)
			return
		}
		close(locked)
		work()
	}()
	<-locked
}

// prepare changes the calling thread for good.
func (s *slot) prepare() error {
	// An item would keep the worker's power over both users, since neither is root.
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	if err := os.Mkdir(s.dir, 0o700); err != nil {
		return err
	}
	if s.user != nil {
		if err := os.Chown(s.dir, int(s.user.Uid), int(s.user.Gid)); err != nil {
			return err
		}
	}

	if s.buffer = make([]byte, chunkBytes); s.group == nil {
		return nil
	}
	return s.group.create(s.limits)
}

func (s *slot) serve(w *worker) {
	defer s.remove()
	if err := s.prepare(); err != nil {
		w.fail(fmt.Errorf("prepare for an item: %w", err))
		return
	}

	for a := range s.work {
		exit, err := s.execute(a)
		if err != nil {
			w.fail(fmt.Errorf("run item %d: %w", a.Item, err))
			return
		}

		// The slot is free before the dispatcher hears of it, so that the next item finds it.
		reusable := s.isClean(&exit)
		if reusable {
			s.rest()
		}
		if w.ended(a, exit); !reusable {
			return
		}
	}
}

func (s *slot) rest() {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	if s.idle = append(s.idle, s); len(s.idle) > maxIdleSlots {
		close(s.idle[0].work)
		s.idle = slices.Delete(s.idle, 0, 1)
	}
}

// isClean reports whether the last item has left nothing that the next could find, or be charged for.
func (s *slot) isClean(exit *wire.Exit) bool {
	dir, err := unix.Open(s.dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(dir) }()

	var info unix.Stat_t
	length, err := unix.ReadDirent(dir, s.buffer)
	if err != nil || unix.Fstat(dir, &info) != nil || info.Mode&0o7777 != 0o700 {
		return false
	}
	_, entries, _ := unix.ParseDirent(s.buffer[:length], 1, nil)
	return entries == 0 && exit.Reason == "" && (s.group == nil || s.group.holdsLittle(s.memory))
}

// remove leaves to the end of the run whatever it cannot.
func (s *slot) remove() {
	if s.group != nil {
		s.group.remove()
	}
	_ = os.RemoveAll(s.dir)
}
