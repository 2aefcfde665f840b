package profile

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/structs"
)

// sysctl has the names of sysctls for keys.
type sysctl struct{ *machine }

// counterparts are the pairs of which writing one sets the other to 0. The kernel refuses a 0 for some of
// them, so the original of one that was 0 is "NAME=VALUE" of the other.
var counterparts = map[string]string{
	"vm.dirty_bytes": "vm.dirty_ratio", "vm.dirty_ratio": "vm.dirty_bytes",
	"vm.dirty_background_bytes": "vm.dirty_background_ratio", "vm.dirty_background_ratio": "vm.dirty_background_bytes",
	"vm.overcommit_kbytes": "vm.overcommit_ratio", "vm.overcommit_ratio": "vm.overcommit_kbytes",
}

func sysctlFile(name string) string { return "proc/sys/" + structs.SysctlPath(name) }

func (sysctl) traits() traits { return traits{name: structs.SettingSysctl} }

func (s sysctl) can(_ context.Context, abilities *abilities) {
	var obstacle error
	var mount unix.Statfs_t
	if unix.Statfs(s.path("proc/sys"), &mount) != nil {
		obstacle = errors.New("there is no proc/sys")
	} else if mount.Flags&unix.ST_RDONLY != 0 {
		obstacle = errors.New("proc/sys is mounted read-only")
	}
	abilities.note(structs.SettingSysctl, obstacle)
}

func (sysctl) want(settings *structs.HostSettings) ([]entry, error) {
	entries := inOrder(settings.Sysctl)
	for i, e := range entries {
		entries[i].value = strings.Join(strings.Fields(e.value), " ")
	}
	return entries, nil
}

func (s sysctl) read(_ context.Context, name string) (string, error) {
	value, err := s.readFile(sysctlFile(name))
	if other := counterparts[name]; value == "0" && other != "" {
		if instead := s.readOr(sysctlFile(other), "0"); instead != "0" {
			value = other + "=" + instead
		}
	}
	return value, err
}

func (s sysctl) apply(_ context.Context, name, value string) error {
	return s.writeFile(sysctlFile(name), value)
}

func (s sysctl) undo(ctx context.Context, name, original string) error {
	if other, value, found := strings.Cut(original, "="); found && other == counterparts[name] {
		// The kernel clears the one only when the other changes. A tree of plain files never does.
		if err := s.apply(ctx, other, value); err != nil || s.readOr(sysctlFile(name), "0") == "0" {
			return err
		}
		original = "0"
	}
	return s.apply(ctx, name, original)
}
