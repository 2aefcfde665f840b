package profile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twine/twine/structs"
)

// hook has the names of its parameters for keys, and leaves all else to the operator's program.
type hook struct{ *machine }

var errNoHook = errors.New("the agent has no -host-hook")

func (hook) traits() traits { return traits{name: structs.SettingHook, lasting: true} }

func (h hook) call(ctx context.Context, timeout time.Duration, arguments ...string) (string, error) {
	if h.Hook == "" {
		return "", errNoHook
	}
	return runProgram(ctx, timeout, h.Hook, arguments...)
}

// parameters returns the names that the program says it takes.
func (h hook) parameters(ctx context.Context) ([]string, error) {
	output, err := h.call(ctx, askTimeout, "can")
	names := strings.Fields(output)
	for _, name := range names {
		if structs.ValidateName("parameter", name) != nil {
			return nil, fmt.Errorf("the hook offers %.64q, which is not a name", name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func (h hook) can(ctx context.Context, abilities *abilities) {
	names, err := h.parameters(ctx)
	abilities.note(structs.SettingHook, err, slices.DeleteFunc(names, func(name string) bool { return name == structs.SettingOSImage })...)
}

func (hook) want(settings *structs.HostSettings) ([]entry, error) {
	entries := inOrder(settings.Hook)
	for i, e := range entries {
		entries[i].value = strings.TrimSpace(e.value)
	}
	return entries, nil
}

func (h hook) read(ctx context.Context, name string) (string, error) {
	return h.call(ctx, askTimeout, "read", name)
}

func (h hook) apply(ctx context.Context, name, value string) error {
	_, err := h.call(ctx, changeTimeout, "apply", name, value)
	return err
}

func (h hook) undo(ctx context.Context, name, original string) error {
	_, err := h.call(ctx, changeTimeout, "undo", name, original)
	return err
}
