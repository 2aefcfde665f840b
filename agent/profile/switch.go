package profile

import (
	"context"
	"fmt"
	"time"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/structs"
)

const (
	// A machine that needs its kernel put back more than maxRevivals times, each within
	// revivalWindow of the last, is most likely brought down by that kernel.
	maxRevivals   = 2
	revivalWindow = time.Hour
)

// begin carries out a switch. The record reaches the disk with the first originals, before any change.
func (s *Switcher) begin(ctx context.Context, next reconcile.Switch) {
	r := &s.record
	r.Generation, r.Profile, r.BeganAt, r.Revivals, s.unmended = next.Generation, next.Target.Name, s.now(), 0, 0
	r.Status = structs.HostStatus{Serial: next.Target.Serial, State: structs.HostSwitching, Unsound: r.Status.Unsound}
	r.OriginalsBootID, r.Want = s.boot, next.Target.Settings

	if next.InPlace {
		s.confirm(ctx)
		return
	}

	s.machine.Logger.Info("switching the host profile", "profile", r.Profile, "version", next.Target.Version)
	if err := s.vet(ctx, &r.Want); err != nil {
		if ctx.Err() != nil {
			return
		}
		r.Status.Reason = oneLine(err.Error())
	}
	s.proceed(ctx)
}

// confirm answers a switch to the settings that the machine has. It is never stored as under way,
// because tasks may be running, and the next agent would take it up as if none were.
func (s *Switcher) confirm(ctx context.Context) {
	s.record.Status.State = structs.HostDone
	err := s.mend(ctx)
	if ctx.Err() != nil {
		return
	}

	if err != nil {
		s.record.Status.Reason = oneLine(err.Error())
	}
	s.finish(err)
}

// proceed takes a switch from wherever it is to its end. If ctx ends first, the next agent goes on.
func (s *Switcher) proceed(ctx context.Context) {
	r := &s.record
	if r.Status.Reason == "" {
		s.machine.keepData = false
		err := s.converge(ctx, &r.Want)
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			r.Have = r.Want
			s.finish(nil)
			return
		}
		r.Status.Reason = oneLine(err.Error())
	}

	// If this is not stored, the next agent tries the switch once more, which does no harm.
	r.Reboot = nil
	_ = s.flush()
	s.rollBack(ctx)
}

func (s *Switcher) rollBack(ctx context.Context) {
	s.machine.keepData = true
	err := s.converge(ctx, &s.record.Have)
	if ctx.Err() != nil {
		return
	}

	if err != nil {
		s.record.Status.Reason = oneLine(fmt.Sprintf("%.140s; and the rollback failed: %v", s.record.Status.Reason, err))
	}
	s.finish(err)
}

// finish ends a switch. Unsound is why the machine lacks Have, or nil.
func (s *Switcher) finish(unsound error) {
	r := &s.record
	r.Status.Took = structs.Duration(min(max(0, s.now().Sub(r.BeganAt)), structs.MaxDuration.Std()))
	r.Want = structs.HostSettings{}
	s.settle(unsound)
}

// settle records whether Have is in force. A status with a cause has failed.
func (s *Switcher) settle(unsound error) {
	r := &s.record
	r.Status.State, r.Status.Unsound, r.HaveBootID, r.Reboot = structs.HostDone, unsound != nil, s.boot, nil

	if r.Status.Reason != "" {
		r.Status.State = structs.HostFailed
		s.machine.Logger.Error("the host profile is not in force", "profile", r.Profile, "reason", r.Status.Reason)
	} else {
		s.machine.Logger.Info("the host profile is in force", "profile", r.Profile, "took", r.Status.Took.Std())
	}
	s.publish()
}

// resume takes up the record of an earlier agent, which may be from an earlier boot. It needs no server.
func (s *Switcher) resume(ctx context.Context) {
	r := &s.record
	if r.Status.State == "" {
		return
	}
	if r.OriginalsBootID != s.boot {
		s.refreshOriginals(ctx)
	}

	switch {
	case r.Status.State == structs.HostSwitching && r.Status.Reason != "":
		s.rollBack(ctx)
	case r.Status.State == structs.HostSwitching:
		s.proceed(ctx)
	case r.HaveBootID != s.boot:
		s.revive(ctx)
	}
}

// revive applies the settings again after a reboot. That also gives an unsound machine another chance.
func (s *Switcher) revive(ctx context.Context) {
	s.machine.keepData = true
	err := s.converge(ctx, &s.record.Have)
	if ctx.Err() != nil {
		return
	}

	if err != nil {
		s.record.Status.Reason = oneLine("after a reboot: " + err.Error())
	}
	s.settle(err)
}

// countRevival refuses a reboot that would keep a machine going round.
func (r *record) countRevival(now time.Time) error {
	if now.Sub(r.RevivedAt) > revivalWindow {
		r.Revivals = 0
	}
	if r.Revivals >= maxRevivals {
		return fmt.Errorf("the machine has gone down with it %d times in a row", r.Revivals+1)
	}
	r.Revivals, r.RevivedAt = r.Revivals+1, now
	return nil
}
