package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/container"
	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/structs"
)

// earlyExit ends a run before its main process, with a cause of its own.
type earlyExit struct{ structs.Exit }

func (e *earlyExit) Error() string { return e.Message }

// awaitStep returns once an init step has succeeded, or says why the run is over.
func (r *run) awaitStep(running runningStep, process *driver.Process) error {
	step := r.spec.Init[running.Index]
	var limit <-chan time.Time
	if r.spec.TimeLimit > 0 && !isClosed(process.Done()) {
		limit = time.After(running.Since + r.spec.TimeLimit.Std() - BootClock())
	}

	select {
	case <-process.Done():
	case <-r.lease.over:
	case <-limit:
		return &earlyExit{structs.Exit{
			Cause: structs.ExitTimeLimit, Message: fmt.Sprintf("init step %s ran past the time limit of %s", step.Name, r.spec.TimeLimit),
		}}
	case <-r.wanted.Done():
		r.stopProcess(step, process, r.progress().Stop.KillAt)
		return context.Canceled
	}

	if isClosed(r.lease.over) {
		return errLeaseOver
	}
	switch status := process.Status(exitCodePatience); {
	case status == nil:
		return &earlyExit{r.failureOf("init step "+step.Name, nil, structs.ExitLost)}
	case status.Code != 0:
		exit := r.failureOf("init step "+step.Name, status, structs.ExitInitFailed)
		exit.Code = &status.Code
		return &earlyExit{exit}
	}

	r.advance(func(p *progress) { p.Step = nil })
	return nil
}

func (r *run) failureOf(subject string, status *driver.Status, cause structs.ExitCause) structs.Exit {
	switch {
	case r.sandbox.OutOfMemory():
		return describeExit(r.spec, progress{MainExit: &mainExit{OutOfMemory: true}})
	case status == nil:
		return structs.Exit{Cause: cause, Message: subject + " ended with an exit code that was lost with its supervisor"}
	}
	return structs.Exit{Cause: cause, Message: fmt.Sprintf("%s: %s", subject, status)}
}

// watchSidecars stops the run when a sidecar fails. One that exits with 0 has done its work.
func (r *run) watchSidecars() {
	for i, process := range r.sidecars {
		go func() {
			name, status := r.spec.Sidecars[i].Name, process.Status(exitCodePatience)
			if status != nil && status.Code == 0 {
				r.noteFinished(name)
			} else if !slices.Contains(r.progress().Finished, name) {
				exit := r.failureOf("sidecar "+name, status, structs.ExitSidecarFailed)
				r.stop(exit.Cause, exit.Message)
			}
		}()
	}
}

// noteFinished keeps the next supervisor from taking a sidecar for lost.
func (r *run) noteFinished(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()

	if progress := &r.record.progress; r.alive.Err() == nil {
		progress.Finished = append(slices.Clip(progress.Finished), name)
		r.save()
	}
}

// stopSidecars stops them last to first, within what is left of a stop's time.
func (r *run) stopSidecars() {
	killAt := BootClock() + stopTimeout(r.spec)
	if order := r.progress().Stop; order != nil {
		killAt = order.KillAt
	}
	for i, process := range slices.Backward(r.sidecars) {
		r.stopProcess(r.spec.Sidecars[i], process, killAt)
	}
}

func (r *run) stopProcess(spec structs.Process, process *driver.Process, killAt time.Duration) {
	signal := unix.SIGTERM
	if spec.Image != "" {
		signal = cmp.Or(container.Signal(r.record.intent.Containers.Images[spec.Image].Config.StopSignal), signal)
	}
	if err := r.sandbox.Interrupt(process, signal); err != nil {
		r.server.logger.Warn("cannot send the stop signal", "run", r.key, "process", spec.Name, "error", err)
	}
	r.awaitStopped(process, killAt)
}
