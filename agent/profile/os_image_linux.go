package profile

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

// osImage has one key. It is the parameter of the hook for which the hook may reinstall and reboot the machine.
type osImage struct{ hook hook }

func (osImage) traits() traits {
	return traits{name: structs.SettingOSImage, reboots: true, lasting: true}
}

func (i osImage) can(ctx context.Context, abilities *abilities) {
	names, err := i.hook.parameters(ctx)
	if err == nil && !slices.Contains(names, structs.SettingOSImage) {
		err = errors.New("the hook does not offer it")
	}
	abilities.note(structs.SettingOSImage, err)
}

func (osImage) want(settings *structs.HostSettings) ([]entry, error) {
	return only(strings.TrimSpace(settings.OSImage)), nil
}

func (i osImage) read(ctx context.Context, _ string) (string, error) {
	return i.hook.read(ctx, structs.SettingOSImage)
}

func (i osImage) apply(ctx context.Context, _, image string) error {
	return i.install(ctx, i.hook.apply, image)
}

func (i osImage) undo(ctx context.Context, _, image string) error {
	return i.install(ctx, i.hook.undo, image)
}

func (i osImage) install(ctx context.Context, run func(ctx context.Context, name, value string) error, image string) error {
	if mayErase := i.hook.MayErase; mayErase != nil {
		if err := mayErase(); err != nil {
			return err
		}
	}
	return run(ctx, structs.SettingOSImage, image)
}
