package supervisor

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/structs"
)

// beginEnding holds the lock, so that no stop or command is admitted afterwards.
func (r *run) beginEnding() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endAlive()
}

// abort ends a run that has no main process.
func (r *run) abort(exit structs.Exit) {
	r.beginEnding()
	if r.sandbox != nil {
		r.destroy(nil)
	}
	r.end(exit)
}

// destroy kills until nothing is left, however long that takes. main may be nil.
func (r *run) destroy(main *driver.Process) {
	began := time.Now()
	r.sandbox.Hasten()
	for delay := time.Millisecond; ; delay = min(2*delay, r.server.timings.tick) {
		// Looked at first: a command that is still being started would outlive the sandbox.
		quiet := r.execs.Load() == 0
		var err error
		// A main process that is root can leave its cgroup.
		if main != nil && !isClosed(main.Done()) {
			quiet, err = false, main.Signal(unix.SIGKILL)
		}

		gone, destroyErr := r.sandbox.Destroy()
		if gone && quiet {
			return
		}
		// Dying takes CPU too, and under a cap a large process would pass for one that cannot be killed.
		_ = r.sandbox.CapCPU(0, r.spec.Resources.CPUMax)

		if time.Since(began) >= r.server.timings.unkillable && !isClosed(r.stuck) {
			r.reportUnkillable(errors.Join(err, destroyErr))
		}
		time.Sleep(delay)
	}
}

func (r *run) reportUnkillable(cause error) {
	r.server.logger.Error("a process has outlived SIGKILL", "run", r.key, "error", cause)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.unkillable = true
	r.publish()
	close(r.stuck)
}

// end completes the log, and makes the exit durable before anyone hears of it.
func (r *run) end(exit structs.Exit) {
	r.lease.end()
	r.releaseContainers()
	if r.output != nil {
		r.output.close()
	}
	r.excuse(&exit)
	if exit.Cause != structs.ExitStopped && exit.Cause != structs.ExitEvicted && exit.Cause != structs.ExitStartFailed && !exit.Succeeded() {
		exit.LastLines = r.server.logs.LastLines(r.key.Task, r.key.Run)
	}
	exit.Time = time.Now().UTC()

	r.mu.Lock()
	r.record.progress.Exit = &exit
	r.save()
	r.mu.Unlock()

	// Nothing else publishes a run that has its exit, and a slow disk must not hold the lock.
	if err := syncRecord(r.key); err != nil && !r.unsaved.Load() {
		r.server.logger.Error("cannot sync a run's record", "run", r.key, "error", err)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.ended)
	r.publish()
}
