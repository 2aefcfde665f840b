package supervisor

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/structs"
)

// watchdogGrace is how long after a lease has run out a supervisor that has not acted is killed,
// and takes its leased runs with it. Servers wait for longer than this.
const watchdogGrace = 500 * time.Millisecond

var errLeaseOver = errors.New("its lease ran out before it started")

// lease kills a run at a time on the boot clock. It waits for no disk, and so takes none of
// the run's locks. The lease of a run that has none is never begun, and never ends.
type lease struct {
	tether driver.Tether
	// over is closed when it has run out.
	over chan struct{}

	mu    sync.Mutex
	until time.Duration
	// watchdog and timer are set from begin to end.
	watchdog *driver.Watchdog
	timer    *time.Timer
}

func (l *lease) begin() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()

	left := l.until - BootClock()
	if left <= 0 {
		return errLeaseOver
	}
	if l.watchdog, err = driver.NewWatchdog(); err != nil {
		return fmt.Errorf("time its lease: %w", err)
	}
	l.timer = time.AfterFunc(left, l.check)
	return l.watchdog.Set(l.until + watchdogGrace)
}

// extend comes too late for a lease that has run out, whether or not the run is dead yet.
func (l *lease) extend(until time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()

	if until <= l.until || BootClock() >= l.until {
		return nil
	}
	if l.until = until; l.watchdog == nil {
		return nil
	}
	return l.watchdog.Set(until + watchdogGrace)
}

func (l *lease) check() {
	l.mu.Lock()
	defer l.mu.Unlock()

	switch left := l.until - BootClock(); {
	case l.watchdog == nil:
	case left > 0:
		l.timer.Reset(left)
	default:
		close(l.over)
		l.kill()
	}
}

// end is for when the run has no process left.
func (l *lease) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.kill()
}

// kill needs mu.
func (l *lease) kill() {
	if l.tether.Cut(); l.watchdog != nil {
		l.timer.Stop()
		l.watchdog.Close()
		l.watchdog = nil
	}
}

func (s *server) extend(req extendRequest) error {
	r, err := s.find(req.Key)
	if err != nil {
		return err
	}
	return r.lease.extend(req.Until)
}

// startTethered starts a process, within the run's lease if it has one.
func (r *run) startTethered(command driver.Command) (*driver.Process, error) {
	if isClosed(r.lease.over) {
		return nil, errLeaseOver
	}
	process, err := r.sandbox.Start(r.wanted, command)
	if err != nil || r.spec.Lease == 0 {
		return process, err
	}
	return process, r.lease.tether.HoldLeader(process)
}

// await returns when the main process has gone or is to stop. Meanwhile it tethers the process groups that a leased run makes.
func (r *run) await(main *driver.Process) {
	var tick <-chan time.Time
	if r.spec.Lease > 0 {
		tick = time.Tick(r.server.timings.tick)
	}

	for {
		select {
		case <-main.Done():
			return
		case <-r.lease.over:
			return
		case <-r.wanted.Done():
			r.askToStop(main)
			return
		case <-tick:
		}

		if err := r.lease.tether.Follow(r.sandbox); err != nil && !errors.Is(err, unix.ESRCH) {
			r.server.logger.Warn("a leased run may have a process that would outlive the supervisor", "run", r.key, "error", err)
		}
	}
}

// lostWithSupervisor is the end of a leased run that a new supervisor finds.
func (r *run) lostWithSupervisor() structs.Exit {
	if progress := r.record.progress; progress.MainExit != nil {
		return describeExit(r.spec, progress)
	}
	return structs.Exit{Cause: structs.ExitLeaseLost, Message: "was killed with its supervisor, which enforced its lease"}
}
