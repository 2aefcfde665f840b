package simtest

import (
	"time"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// The programs that a task can run. A spec names one as its command.
const (
	serving = "serve"
	// sickly runs, and never passes a check.
	sickly = "sicken"
	// crashing and missing fail until the world heals. Otherwise their jobs would never be at rest.
	crashing = "crash"
	missing  = "missing"

	working = "work"
	failing = "fail"
	// hanging is batch work that only a time limit ends.
	hanging = "hang"
)

// run is the supervisor's record of a run, and the truth about its process.
type run struct {
	reconcile.Run

	machine *machine
	spec    *structs.TaskSpec
	ports   []int
	volumes []peer.VolumeID
	order   *reconcile.Stop
	// orphaned says that the supervisor that began the run has died.
	orphaned bool

	leaseUntil time.Duration

	live      bool
	spawnedAt time.Duration
	// Its checks fail until wellAt, and a signal has no effect until stuckUntil.
	wellAt, stuckUntil time.Duration
	failedProbe        bool
	passedProbe        bool
	cpuTime            time.Duration
}

var markUnkillable = newMark("a process outlives SIGKILL")

func (r *run) program() string {
	program := r.spec.Command[0]
	if r.machine.w.trouble.healed && (program == crashing || program == missing) {
		return serving
	}
	return program
}

func (r *run) spawn() {
	m, w := r.machine, r.machine.w
	r.live, r.spawnedAt, r.wellAt = true, w.now, w.now+w.upTo(time.Second)
	r.PID, r.StartedAt = w.number(2, 30000), m.clock()
	w.tracef("%s spawns %v: %s on ports %v", m.name, r.Key, r.program(), r.ports)
	w.on.started.fire(r)
	if r.spec.Lease > 0 {
		r.enforceLease()
	}

	lasts := w.upTo(oneOf(w, 100*time.Millisecond, 3*time.Second, 15*time.Second))
	switch r.program() {
	case working:
		m.power.after(lasts, func() { r.finishWork(0) })
	case failing, crashing:
		m.power.after(lasts, func() { r.finishWork(1) })
	}
}

func (r *run) serves() bool {
	return r != nil && r.live && !r.Suspended && r.program() != sickly && r.machine.w.now >= r.wellAt
}

// signal ends the process: at once, slowly, by SIGKILL at its timeout, or only when the kernel lets go.
func (r *run) signal() {
	m, w := r.machine, r.machine.w
	timeout := r.spec.StopTimeout.Std()
	if r.order != nil && r.order.Cause == structs.ExitEvicted {
		timeout = 0
	}

	if stuck := r.stuckUntil - w.now; stuck > timeout {
		m.supervisor.life.after(timeout, func() {
			if r.live {
				w.mark(markUnkillable)
				r.Unkillable = true
				m.supervisor.publish(r)
			}
		})
		m.power.after(stuck, func() { r.exit(137) })
		return
	}

	takes := oneOf(w, time.Millisecond, w.upTo(100*time.Millisecond), w.upTo(timeout), timeout)
	m.power.after(takes, func() { r.exit(143) })
}

func (r *run) exit(code int) {
	if r.live {
		r.live = false
		s := &r.machine.supervisor
		s.life.after(0, func() { s.record(r, &code) })
	}
}
