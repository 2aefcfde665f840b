package profile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/twine/twine/structs"
)

// converge takes the machine from any state to the settings, with every other key at its original.
func (s *Switcher) converge(ctx context.Context, settings *structs.HostSettings) error {
	rest := s.kinds
	for ; len(rest) > 0 && rest[0].traits().reboots; rest = rest[1:] {
		if err := s.undoUnwanted(ctx, rest[0], settings); err != nil {
			return err
		}
		if err := s.applyWanted(ctx, rest[0], settings); err != nil {
			return err
		}
	}

	// One key that will not go back must not keep the others from it.
	var failed error
	for _, k := range slices.Backward(rest) {
		failed = cmp.Or(failed, s.undoUnwanted(ctx, k, settings))
	}
	if failed != nil {
		return failed
	}

	for _, k := range rest {
		if err := s.applyWanted(ctx, k, settings); err != nil {
			return err
		}
	}

	// Only now is it known that no write has undone an earlier one.
	for _, k := range s.kinds {
		if wrong, err := s.compare(ctx, k, settings); err != nil {
			return err
		} else if len(wrong) > 0 {
			return errors.New(wrong[0])
		}
	}
	return nil
}

// compare describes each key of a kind that does not hold what the settings call for.
func (s *Switcher) compare(ctx context.Context, k kind, settings *structs.HostSettings) (wrong []string, _ error) {
	wanted, held, err := s.survey(ctx, k, settings)
	for i, value := range held {
		if t := k.traits(); !t.equal(value, wanted[i].value) {
			wrong = append(wrong, fmt.Sprintf("%s is %q, not %q", t.describe(wanted[i].key), value, wanted[i].value))
		}
	}
	return wrong, err
}

// survey returns what the settings call for of a kind, and what each of those keys holds.
func (s *Switcher) survey(ctx context.Context, k kind, settings *structs.HostSettings) (wanted []entry, held []string, err error) {
	if wanted, err = k.want(settings); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", k.traits().name, err)
	}

	for _, e := range wanted {
		value, err := k.read(ctx, e.key)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil, fmt.Errorf("%s does not exist on this machine", k.traits().describe(e.key))
		}
		if err != nil {
			return nil, nil, fmt.Errorf("cannot read %s: %w", k.traits().describe(e.key), err)
		}
		held = append(held, value)
	}
	return wanted, held, nil
}

// applyWanted stores the originals of all a kind's keys before it writes one, since one write may change another key.
func (s *Switcher) applyWanted(ctx context.Context, k kind, settings *structs.HostSettings) error {
	wanted, held, err := s.survey(ctx, k, settings)
	if err != nil {
		return err
	}

	t := k.traits()
	for i, e := range wanted {
		if s.record.find(t.name, e.key) == nil {
			s.record.Originals = append(s.record.Originals, original{Kind: t.name, Key: e.key, Value: held[i]})
		}
		s.record.find(t.name, e.key).Set = e.value
	}

	written := false
	for i, e := range wanted {
		if written {
			held[i], _ = k.read(ctx, e.key) // If it cannot be read now, the write will say why.
		}
		if t.equal(held[i], e.value) {
			continue
		}

		if err := s.change(ctx, k, e, k.apply); err != nil {
			return fmt.Errorf("cannot set %s to %s: %w", t.describe(e.key), t.show(e.value), err)
		}
		written = true
	}
	return nil
}

// undoUnwanted gives back their originals to the keys of a kind that the settings, which may be nil, leave alone.
func (s *Switcher) undoUnwanted(ctx context.Context, k kind, settings *structs.HostSettings) error {
	var wanted []entry
	if settings != nil {
		wanted, _ = k.want(settings) // What cannot be worked out yet is undone, and applied again in its turn.
	}

	// A key may go back only after another has, as the offload tso does after sg.
	for {
		before := len(s.record.Originals)
		if err := s.undoAllBut(ctx, k, wanted); err == nil || len(s.record.Originals) == before {
			return err
		}
	}
}

func (s *Switcher) undoAllBut(ctx context.Context, k kind, wanted []entry) (failed error) {
	t := k.traits()
	for _, o := range slices.Backward(slices.Clone(s.record.Originals)) {
		if o.Kind != t.name || slices.ContainsFunc(wanted, func(e entry) bool { return e.key == o.Key }) {
			continue
		}

		switch err := s.undo(ctx, k, o); {
		case err == nil:
			s.record.forget(o.Kind, o.Key)
		case errors.Is(err, errLeftAlone):
			s.machine.Logger.Warn("a setting has not been undone", "setting", t.describe(o.Key), "reason", err)
		default:
			failed = cmp.Or(failed, fmt.Errorf("cannot put %s back to %s: %w", t.describe(o.Key), t.show(o.Value), err))
		}
	}
	return failed
}

func (s *Switcher) undo(ctx context.Context, k kind, o original) error {
	held, err := k.read(ctx, o.Key)
	if errors.Is(err, fs.ErrNotExist) || err == nil && k.traits().equal(held, o.Value) {
		return nil
	}
	if err := s.change(ctx, k, entry{o.Key, o.Value}, k.undo); err != nil {
		return err
	}

	if held, err = k.read(ctx, o.Key); err == nil && !k.traits().equal(held, o.Value) {
		err = fmt.Errorf("it is %q", held)
	}
	return err
}

// change is the only place where the machine is written to, and the record is durable before it is.
func (s *Switcher) change(ctx context.Context, k kind, e entry, write func(ctx context.Context, key, value string) error) error {
	// The record may be that of an agent which was allowed more.
	if refusal := s.machine.refusal(); refusal != "" {
		return errors.New(refusal)
	}

	if k.traits().reboots {
		return s.changeByReboot(ctx, k, e, write)
	}
	if err := cmp.Or(ctx.Err(), s.flush()); err != nil {
		return err
	}
	return write(ctx, e.key, e.value)
}

// refreshOriginals is for a new boot. A key that no longer holds what a profile set has been given
// the machine's own value again, and that may differ from the last, as with another kernel.
func (s *Switcher) refreshOriginals(ctx context.Context) {
	for _, k := range s.kinds {
		t := k.traits()
		for i, o := range s.record.Originals {
			if o.Kind != t.name || t.lasting {
				continue
			}
			if held, err := k.read(ctx, o.Key); err == nil && !t.equal(held, o.Set) {
				s.record.Originals[i].Value = held
			}
		}
	}
	s.record.OriginalsBootID = s.boot
}
