package supervisor

import (
	"errors"

	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/structs"
)

func (s *server) suspend(req suspendRequest) error {
	r, err := s.find(req.Key)
	if err != nil {
		return err
	}
	if err := r.suspend(req.Suspended); !errors.Is(err, driver.ErrBusy) {
		return err
	}
	return nil
}

// suspend stores nothing: the kernel keeps the state, and the next supervisor reads it there.
func (r *run) suspend(wanted bool) (err error) {
	r.suspending.Lock()
	defer r.suspending.Unlock()

	switch main := r.main.Load(); {
	case main == nil || wanted == r.suspended.Load():
		return nil
	case !wanted:
		err = r.sandbox.Resume(main)
	case r.wanted.Err() != nil || r.alive.Err() != nil:
		return nil
	default:
		err = r.sandbox.Suspend(main)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.suspended.Store(r.sandbox.Suspended()); r.record.progress.Exit == nil {
		r.publish()
	}
	return err
}

// thaw lets a run that is to end hear its stop signal.
func (r *run) thaw() {
	if err := r.suspend(false); err != nil {
		r.server.logger.Warn("cannot resume a run that is to stop", "run", r.key, "error", err)
	}
}

// adoptSuspension completes one that the last supervisor had begun.
func (r *run) adoptSuspension(main *driver.Process) {
	if r.sandbox.WasSuspended(main) {
		if err := r.sandbox.Suspend(main); err != nil {
			r.server.logger.Warn("cannot keep a run suspended", "run", r.key, "error", err)
		}
		r.suspended.Store(true)
	}
}

// excuse makes an eviction of the kernel's choice of an opportunistic run, when it was the machine that ran out of memory.
func (r *run) excuse(exit *structs.Exit) {
	if r.spec.Opportunistic && exit.Cause == structs.ExitOutOfMemory && !r.sandbox.ReachedLimit() {
		exit.Cause, exit.Message = structs.ExitEvicted, "was evicted by the kernel, since the machine ran out of memory"
	}
}
