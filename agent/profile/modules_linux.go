package profile

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/twine/twine/agent/program"
	"github.com/twine/twine/structs"
)

// modules has the names of kernel modules for keys. One that is loaded or built in is on.
type modules struct{ *machine }

func (modules) traits() traits { return traits{name: structs.SettingModules} }

func (m modules) can(_ context.Context, abilities *abilities) {
	_, obstacle := program.Find("modprobe")
	switch {
	case !m.isReal():
		obstacle = errOwnRoot
	case m.readOr("proc/sys/kernel/modules_disabled", "1") != "0":
		obstacle = errors.New("the kernel loads no modules")
	}
	abilities.note(structs.SettingModules, obstacle)
}

// want spells names as the kernel does.
func (modules) want(settings *structs.HostSettings) (entries []entry, _ error) {
	for _, name := range settings.Modules {
		entries = append(entries, entry{strings.ReplaceAll(name, "-", "_"), on})
	}
	return entries, nil
}

func (m modules) read(_ context.Context, name string) (string, error) {
	if m.has("sys/module/" + name) {
		return on, nil
	}

	// A module that is built in has a directory only if it has parameters or a version.
	for file := range strings.FieldsSeq(m.readOr("lib/modules/"+m.release()+"/modules.builtin", "")) {
		if strings.ReplaceAll(path.Base(file), "-", "_") == name+".ko" {
			return on, nil
		}
	}
	return off, nil
}

func (m modules) apply(ctx context.Context, name, _ string) error { return m.modprobe(ctx, name) }

// undo gives up on a module that is in use, as a congestion control is for as long as any socket has it.
func (m modules) undo(ctx context.Context, name, original string) error {
	if original == on {
		return m.modprobe(ctx, name)
	}

	err := m.modprobe(ctx, "-r", name)
	if state, _ := m.read(ctx, name); state == on {
		return errors.Join(err, fmt.Errorf("the module is still loaded, and %w", errLeftAlone))
	}
	return nil
}

func (m modules) modprobe(ctx context.Context, arguments ...string) error {
	if !m.isReal() {
		return errOwnRoot
	}
	_, err := runProgram(ctx, changeTimeout, "modprobe", arguments...)
	return err
}
