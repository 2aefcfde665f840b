package simtest

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/structs"
)

// supervisor keeps a machine's runs. Its records are on disk, so they outlive a boot.
type supervisor struct {
	machine *machine
	// life is frozen while a supervisor that died is being replaced.
	life *life
	runs []*run
	// failingStarts is how many of the next starts fail.
	failingStarts int
}

var (
	markStartRepeated = newMark("a start is repeated for a run that exists")
	markLostInReboot  = newMark("a run is lost in a reboot")
)

func (s *supervisor) boot() {
	s.life = s.machine.power.child()
	for _, r := range s.runs {
		r.EarlierBoot = true
		if r.Exit == nil {
			s.machine.w.mark(markLostInReboot)
			r.Exit = &structs.Exit{Cause: structs.ExitLost, Message: "was lost in a reboot", Time: s.machine.clock()}
		}
	}
}

// crash leaves the processes to a successor, which is not their parent and so gets no exit codes.
func (s *supervisor) crash(outage time.Duration) {
	s.machine.w.tracef("%s loses its supervisor", s.machine.name)
	s.life.freeze(outage)
	for _, r := range s.runs {
		r.orphaned = r.Exit == nil
		if r.live && r.spec.Lease > 0 {
			s.machine.w.mark(markLeaseOrphaned)
			r.loseLease()
		}
	}
	s.life.after(0, s.list)
}

func (s *supervisor) tell(event reconcile.Event) {
	if a := s.machine.agent; s.machine.agentRuns() {
		a.updates.send(a.life, func() { a.step(event) })
	}
}

func (s *supervisor) list() {
	var listed reconcile.RunsListed
	for _, r := range s.runs {
		listed.Runs = append(listed.Runs, r.Run)
	}
	s.tell(listed)
}

func (s *supervisor) publish(r *run) { s.tell(reconcile.RunChanged{Run: r.Run}) }

func (s *supervisor) find(key reconcile.Key) *run {
	if i := slices.IndexFunc(s.runs, func(r *run) bool { return r.Key == key }); i >= 0 {
		return s.runs[i]
	}
	return nil
}

func (s *supervisor) start(launch reconcile.Launch) (refusal string) {
	w := s.machine.w
	if s.find(launch.Key) != nil {
		w.mark(markStartRepeated)
		return ""
	}

	if s.machine.lacksVolume(launch) {
		return "could not start: its volume is missing"
	}

	// A start fails either before the supervisor knows of the run, or after.
	fails := s.failingStarts > 0
	s.failingStarts = max(0, s.failingStarts-1)
	if fails && w.chance(50) {
		return "could not start: another program holds its port"
	}

	r := &run{Run: reconcile.Run{Key: launch.Key, Holding: launch.Holding()}, machine: s.machine}
	r.spec, r.ports, r.volumes, r.leaseUntil = launch.Spec, launch.Ports, launch.VolumeIDs(), launch.LeaseUntil
	s.runs = append(s.runs, r)
	s.publish(r)

	s.life.after(w.upTo(oneOf(w, 20*time.Millisecond, 20*time.Millisecond, 20*time.Millisecond, time.Second)), func() {
		switch {
		case r.order != nil || r.orphaned:
			s.record(r, nil)
		case r.spec.Lease > 0 && w.now >= r.leaseUntil:
			r.loseLease()
		case fails || r.program() == missing:
			s.finish(r, structs.Exit{Cause: structs.ExitStartFailed, Message: "could not start"})
		default:
			r.spawn()
			s.publish(r)
		}
	})
	return ""
}

// stop heeds only the first order, and none once the process has gone.
func (s *supervisor) stop(order reconcile.Stop) {
	r := s.find(order.Key)
	if r == nil || r.order != nil || r.Exit != nil || !r.live && !r.StartedAt.IsZero() {
		return
	}

	s.machine.w.tracef("%s stops %v (%s)", s.machine.name, r.Key, order.Cause)
	r.order, r.Stopping, r.Suspended = &order, true, false
	s.machine.w.on.stopped.fire(r)
	s.publish(r)

	if r.live {
		r.signal()
	}
}

// record stores the end of a run. An order to stop outranks the rest.
func (s *supervisor) record(r *run, code *int) {
	if r.orphaned {
		code = nil
	}

	switch {
	case r.order != nil:
		s.finish(r, structs.Exit{Cause: r.order.Cause, Code: code, Message: cmp.Or(r.order.Message, "stopped")})
	case code == nil:
		s.finish(r, structs.Exit{Cause: structs.ExitLost, Message: "ended with an exit code that was lost"})
	default:
		message := "exited with code " + strconv.Itoa(*code)
		s.finish(r, structs.Exit{Cause: structs.ExitByItself, Code: code, Message: message})
	}
}

func (s *supervisor) finish(r *run, exit structs.Exit) {
	exit.Time = s.machine.clock()
	r.Exit, r.Unkillable = &exit, false
	s.machine.w.tracef("%s records that %v %s", s.machine.name, r.Key, exit.Message)
	s.machine.w.on.ended.fire(r)
	s.publish(r)
}

// forget removes the chosen runs, unless one of them has not ended.
func (s *supervisor) forget(chosen func(reconcile.Key) bool) {
	if !slices.ContainsFunc(s.runs, func(r *run) bool { return chosen(r.Key) && r.Exit == nil }) {
		s.runs = slices.DeleteFunc(s.runs, func(r *run) bool { return chosen(r.Key) })
	}
}
