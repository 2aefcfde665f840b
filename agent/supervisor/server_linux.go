package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/agent/logs"
	"github.com/twine/twine/structs"
)

// maxRuns bounds the runs that are not forgotten yet.
const maxRuns = 50_000

// server is the supervisor process's state.
type server struct {
	logger  hclog.Logger
	timings timings
	info    Info
	// boot and owner say whose processes a record's pids are. The owner is the
	// directory itself, not its name or content, so a copy has another.
	boot, owner string

	host     *driver.Host
	logs     *logs.Store
	users    *users
	taskDirs *taskDirs
	// startSlots keeps a burst of starts from making a thread each.
	startSlots chan struct{}

	// memoryMu keeps the directory in memory from being removed just as it gets a child.
	memoryMu sync.Mutex

	pruneWanted  atomic.Bool
	shutdownOnce func() error
	exit         chan struct{}
	// ephemeral is as the newest agent said. Such a shutdown closes hurry, which cuts the stops short.
	ephemeral atomic.Bool
	hurry     chan struct{}

	// mu is taken after a run's lock, and never held during I/O.
	mu     sync.Mutex
	runs   map[Key]*run
	agents map[*agent]struct{}
	// closing refuses new runs and new agents.
	closing bool
}

func newServer(logger hclog.Logger, timings timings) (*server, error) {
	boot, err := driver.BootID()
	if err != nil {
		return nil, fmt.Errorf("read the boot id: %w", err)
	}
	var self unix.Stat_t
	path, err := unix.Getwd()
	if err = errors.Join(err, unix.Stat(".", &self)); err != nil {
		return nil, fmt.Errorf("examine the supervisor's directory: %w", err)
	}

	s := &server{
		logger: logger, timings: timings, boot: boot, owner: shortHash(self.Dev, self.Ino),
		logs: logs.NewStore(logsDir, time.Now), users: &users{}, taskDirs: newTaskDirs(path, self.Ino),
		startSlots: make(chan struct{}, 4), exit: make(chan struct{}, 1), hurry: make(chan struct{}),
		runs: map[Key]*run{}, agents: map[*agent]struct{}{},
	}
	s.shutdownOnce = sync.OnceValue(s.shutdown)

	// What a wiped directory left outside itself is not for the tasks of this one.
	if _, err := os.Stat(runsDir); errors.Is(err, fs.ErrNotExist) {
		if err := s.taskDirs.removeAll(); err != nil {
			return nil, err
		}
	}
	for _, dir := range []string{runsDir, pipesDir, usersDir, logsDir} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, fmt.Errorf("prepare %s: %w", path, err)
		}
	}

	if err := s.users.load(); err != nil {
		return nil, err
	}
	if s.host, err = driver.NewHost(s.owner); err != nil {
		return nil, err
	}
	s.info = Info{
		PID: os.Getpid(), Root: os.Geteuid() == 0, Cgroups: s.host.Cgroups, NoCgroupsReason: s.host.NoCgroupsReason,
		CgroupTree: s.host.CgroupTree,
	}
	s.info.ExclusiveCores, s.info.NoExclusiveCoresReason = s.host.ExclusiveCores()
	return s, nil
}

// release removes the supervisor's cgroups, unless runs are left in them.
func (s *server) release() {
	s.mu.Lock()
	s.closing = true
	running := s.anyRunning()
	s.mu.Unlock()

	if !running && len(s.host.Names()) == 0 {
		if err := s.host.Close(); err != nil {
			s.logger.Warn("cannot remove the cgroups", "error", err)
		}
	}
}

// anyRunning needs mu.
func (s *server) anyRunning() bool {
	for _, r := range s.runs {
		if !r.hasEnded() {
			return true
		}
	}
	return false
}

func (s *server) allRuns() []*run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.runs))
}

func (s *server) find(key Key) (*run, error) {
	s.mu.Lock()
	defer s.mu.Unlock()

	if r := s.runs[key]; r != nil {
		return r, nil
	}
	return nil, structs.Errorf(structs.CodeNotFound, "the supervisor does not know %s", key)
}

// publish tells every agent of a run's state.
func (s *server) publish(r *run, state RunState) {
	s.mu.Lock()
	defer s.mu.Unlock()

	// A run can be forgotten as soon as it has ended, and must not come back.
	if s.runs[r.key] != r {
		return
	}
	r.published = &state
	for agent := range s.agents {
		agent.news.change(state.Key(), &state)
	}
}

func (s *server) start(spec RunSpec) error {
	if spec.Spec == nil || len(spec.Spec.Command) == 0 && spec.Containers == nil || (spec.Spec.Image == "") != (spec.Containers == nil) {
		return structs.Errorf(structs.CodeInvalid, "%s has no command", spec.Key())
	}
	if len(spec.Meta) > maxMetaBytes {
		return structs.Errorf(structs.CodeTooLarge, "the meta of %s is past the limit of %d bytes",
			spec.Key(), maxMetaBytes)
	}

	if len(spec.Volumes) != len(spec.Spec.Volumes) {
		return structs.Errorf(structs.CodeInvalid, "%s lacks a directory for a volume", spec.Key())
	}
	private := spec.Private
	spec.Private = nil

	// Whoever finds the run waits for its lock, and so for its record.
	r := newRun(s, record{intent: intent{Format: recordFormat, BootID: s.boot, Owner: s.owner, RunSpec: spec}})
	r.mu.Lock()
	defer r.mu.Unlock()
	if added, err := s.add(r); !added {
		return err
	}

	unsaved := r.record.create()
	r.publish()
	go r.begin(private, unsaved)
	return nil
}

func (s *server) add(r *run) (added bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()

	switch {
	case s.runs[r.key] != nil:
		return false, nil
	case s.closing:
		return false, structs.Errorf(structs.CodeUnavailable, "the supervisor is shutting down")
	case len(s.runs) >= maxRuns:
		return false, structs.Errorf(structs.CodeTooLarge, "the supervisor already has its limit of %d runs", maxRuns)
	}
	s.runs[r.key] = r
	return true, nil
}

func (s *server) forget(key Key) error {
	r, err := s.find(key)
	if structs.CodeOf(err) == structs.CodeNotFound {
		return nil
	}
	if err := r.mustHaveEnded(); err != nil {
		return err
	}
	if err := removeRecord(key); err != nil {
		return fmt.Errorf("forget %s: %w", key, err)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.runs, key)
	for agent := range s.agents {
		agent.news.change(key, nil)
	}
	s.pruneWanted.Store(true)
	return nil
}

// removePlacement keeps the records until the directory has gone, so that a crash leaves a reminder.
func (s *server) removePlacement(placement Key) error {
	runs := slices.DeleteFunc(s.allRuns(), func(r *run) bool {
		return r.key.Task != placement.Task || r.key.Run.Placement != placement.Run.Placement
	})
	for _, r := range runs {
		if err := r.mustHaveEnded(); err != nil {
			return err
		}
	}

	named := func(name string) bool { return name == placementName(placement) }
	if err := errors.Join(s.removePrivate(named), s.taskDirs.remove(placement)); err != nil {
		return fmt.Errorf("remove the directory of %s: %w", placement.Task, err)
	}
	for _, r := range runs {
		if err := s.forget(r.key); err != nil {
			return err
		}
	}
	return nil
}
