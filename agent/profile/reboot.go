package profile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twine/twine/structs"
)

// changeByReboot announces a reboot, and has the kind bring it about. It returns nil only if none was needed.
// The agent of the next boot comes here only if the key is still wrong, and so knows that the machine fell back.
func (s *Switcher) changeByReboot(ctx context.Context, k kind, e entry, write func(ctx context.Context, key, value string) error) error {
	r, t := &s.record, k.traits()
	again := r.Reboot != nil && r.Reboot.Kind == t.name && t.equal(r.Reboot.Value, e.value)
	if again && r.Reboot.FromBootID != s.boot {
		held, _ := k.read(ctx, e.key)
		return fmt.Errorf("it did not come up, and the machine fell back to %s", t.show(held))
	}
	if !again && r.Status.State != structs.HostSwitching {
		if err := r.countRevival(s.now()); err != nil {
			return err
		}
	}

	r.Reboot, r.find(t.name, e.key).Set = &reboot{Kind: t.name, Value: e.value, FromBootID: s.boot}, e.value
	if err := s.flush(); err != nil {
		return err
	}

	s.machine.Logger.Info("rebooting for the host profile", t.name, e.value)
	s.rebooting = true
	s.publish()
	s.listener.AwaitFarewell(ctx)

	err := s.awaitReboot(ctx, k, e, write)
	if ctx.Err() == nil {
		s.rebooting, r.Reboot = false, nil
		s.publish()
	}
	return err
}

func (s *Switcher) awaitReboot(ctx context.Context, k kind, e entry, write func(ctx context.Context, key, value string) error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}

	// A shutdown may reach the program that began it sooner than it reaches the agent.
	if err := write(ctx, e.key, e.value); err != nil && !errors.Is(err, errSignalled) {
		return err
	}
	if held, err := k.read(ctx, e.key); err == nil && k.traits().equal(held, e.value) {
		return nil
	}

	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(s.rebootWait):
		return fmt.Errorf("the machine has not rebooted after %s", s.rebootWait)
	}
}
