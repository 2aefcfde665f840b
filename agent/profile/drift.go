package profile

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/twine/twine/structs"
)

const (
	// checkInterval is how often the settings are compared with the machine.
	checkInterval = 10 * time.Second
	// maxUnmended is how many checks in a row may fail before the machine is unsound.
	maxUnmended = 3
)

// check finds drift and mends it.
func (s *Switcher) check(ctx context.Context) {
	if !s.isWhole() {
		_ = s.flush() // It was reported when it first failed.
		return
	}

	before := s.record.Status
	err := s.mend(ctx)
	if s.unmended++; err == nil {
		s.unmended = 0
	}

	switch {
	case ctx.Err() != nil:
	case s.unmended >= maxUnmended:
		s.record.Status.Reason = oneLine("it has drifted, and cannot be mended: " + err.Error())
		s.settle(err)
	case s.record.Status != before:
		s.publish()
	default:
		_ = s.flush()
	}
}

// mend puts right each kind that has drifted, but for those that would take a reboot. Tasks may be running.
func (s *Switcher) mend(ctx context.Context) (failed error) {
	s.machine.keepData = true
	for _, k := range s.kinds {
		failed = cmp.Or(failed, s.mendKind(ctx, k, &s.record.Have))
	}
	return failed
}

func (s *Switcher) mendKind(ctx context.Context, k kind, settings *structs.HostSettings) error {
	wrong, err := s.compare(ctx, k, settings)
	if len(wrong) == 0 {
		return err
	}

	s.record.Status.Drifts, s.record.Status.Drift = s.record.Status.Drifts+1, oneLine(wrong[0])
	s.machine.Logger.Warn("a host setting has drifted", "drift", s.record.Status.Drift)

	if !k.traits().reboots {
		if err := s.applyWanted(ctx, k, settings); err != nil {
			return err
		}
		wrong, err = s.compare(ctx, k, settings)
	}
	if len(wrong) > 0 {
		return errors.New(wrong[0])
	}
	return err
}
