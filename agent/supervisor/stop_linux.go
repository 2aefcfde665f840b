package supervisor

import (
	"cmp"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/container"
	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/structs"
)

// maxStopPoll bounds how late the supervisor notices that a stopped run's last child has left.
const maxStopPoll = 200 * time.Millisecond

// ephemeralGrace caps the stop timeouts in an ephemeral shutdown, for which a person waits.
const ephemeralGrace = 3 * time.Second

func (s *server) stop(req stopRequest) error {
	if req.Cause == "" {
		return structs.Errorf(structs.CodeInvalid, "the stop of %s has no cause", req.Key)
	}
	r, err := s.find(req.Key)
	if err != nil {
		return err
	}

	r.stop(req.Cause, req.Message)
	return nil
}

func (r *run) stop(cause structs.ExitCause, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()

	timeout := stopTimeout(r.spec)
	if cause == structs.ExitEvicted {
		timeout = 0
		r.evict()
	}

	progress := &r.record.progress
	if progress.Stop != nil || progress.MainExit != nil || progress.Exit != nil || r.alive.Err() != nil {
		return
	}
	progress.Stop = &stopOrder{Cause: cause, Message: shorten(message), KillAt: BootClock() + timeout}
	r.save()
	r.publish()
	r.orderStop()
}

// askToStop returns when the main process has gone or its time is up. Only it gets
// the signal, so that it can stop its children in its own order.
func (r *run) askToStop(main *driver.Process) {
	order := *r.progress().Stop
	if order.Cause == structs.ExitEvicted {
		return
	}

	if r.thaw(); !order.Signalled {
		if err := r.sandbox.Interrupt(main, stopSignal(r.spec)); err != nil {
			r.server.logger.Warn("cannot send the stop signal", "run", r.key, "error", err)
		}
		order.Signalled = true
		r.advance(func(p *progress) { p.Stop = &order })
	}

	r.awaitStopped(main, order.KillAt)
}

func (r *run) awaitStopped(process *driver.Process, killAt time.Duration) {
	select {
	case <-process.Done():
	case <-r.server.hurry:
	case <-r.lease.over:
	case <-r.spared.Done():
	case <-time.After(killAt - BootClock()):
	}
}

// askOthersToStop gives the rest of a stop's time to the processes that outlive the
// main one. A shell that wraps a server dies of the signal and does not pass it on.
func (r *run) askOthersToStop() {
	order := r.progress().Stop
	if order == nil {
		return
	}
	if err := r.sandbox.Signal(stopSignal(r.spec)); err != nil {
		r.server.logger.Warn("cannot send the stop signal", "run", r.key, "error", err)
	}

	for delay := time.Millisecond; BootClock() < order.KillAt && r.spared.Err() == nil; delay = min(2*delay, maxStopPoll) {
		if members, err := r.sandbox.Members(); err == nil && len(members) == 0 || isClosed(r.server.hurry) || isClosed(r.lease.over) {
			return
		}
		time.Sleep(min(delay, order.KillAt-BootClock()))
	}
}

func stopSignal(spec *structs.TaskSpec) syscall.Signal {
	return cmp.Or(container.Signal(spec.StopSignal), unix.SignalNum(structs.DefaultStopSignal))
}

func stopTimeout(spec *structs.TaskSpec) time.Duration {
	return cmp.Or(spec.StopTimeout, new(structs.DefaultStopTimeout)).Std()
}

// BootClock returns the time since the machine booted, which counts a suspension and is never set.
func BootClock() time.Duration {
	var now unix.Timespec
	// Every kernel that has pidfds has this clock.
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now)
	return time.Duration(now.Nano())
}
