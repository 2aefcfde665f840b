package profile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twine/twine/structs"
)

const (
	// abilityInterval is how often the machine is asked anew what it can do.
	abilityInterval = 30 * time.Second
	// bootInterval is how often /boot is listed. Whoever installs a kernel names it in a profile next.
	bootInterval = time.Second
)

// abilities gathers what the kinds say of the machine.
type abilities structs.HostAbilities

// note records that a setting can be changed, to the values if there is a choice, unless there is an obstacle.
func (a *abilities) note(setting string, obstacle error, values ...string) {
	if obstacle != nil {
		a.Cannot[setting] = oneLine(obstacle.Error())
		return
	}

	a.Can[setting] = []string{}
	for _, value := range values[:min(len(values), structs.MaxAbilityValues)] {
		a.Can[setting] = append(a.Can[setting], oneLine(value))
	}
}

// Abilities says what a profile can change on this machine.
func (s *Switcher) Abilities(ctx context.Context) structs.HostAbilities {
	return s.abilitiesOf(ctx, s.kinds)
}

// report tells the listener of the Abilities.
func (s *Switcher) report(ctx context.Context) {
	if abilities := s.Abilities(ctx); ctx.Err() == nil {
		s.listener.AbleTo(abilities)
	}
}

// watchBoot reports anew if the files in /boot are not those of the last look.
func (s *Switcher) watchBoot(ctx context.Context) {
	if files := s.machine.glob("boot/*"); !slices.Equal(files, s.bootFiles) {
		s.bootFiles = files
		s.report(ctx)
	}
}

func (s *Switcher) abilitiesOf(ctx context.Context, kinds []kind) structs.HostAbilities {
	if refusal := s.machine.refusal(); refusal != "" {
		// A profile that asks for the running kernel asks for no change.
		return structs.HostAbilities{Refusal: refusal, Can: map[string][]string{structs.SettingKernel: {s.machine.release()}}}
	}

	found := abilities{Can: map[string][]string{}, Cannot: map[string]string{}}
	for _, k := range kinds {
		k.can(ctx, &found)
	}
	return structs.HostAbilities(found)
}

// vet refuses settings before anything is changed. The servers have checked them too, but against
// facts that may be old, and it is the agent that answers for what it writes.
func (s *Switcher) vet(ctx context.Context, settings *structs.HostSettings) error {
	if problems := settings.Problems(); len(problems) > 0 {
		return problems[0]
	}

	named := settings.Kinds()
	if len(settings.BootArgs) > 0 {
		named = append(named, structs.SettingKernel)
	}
	used := slices.DeleteFunc(slices.Clone(s.kinds), func(k kind) bool { return !slices.Contains(named, k.traits().name) })

	if obstacle := settings.Obstacle(&structs.Facts{Capacity: s.machine.Capacity, Host: s.abilitiesOf(ctx, used)}); obstacle != "" {
		return errors.New(obstacle)
	}
	return nil
}
