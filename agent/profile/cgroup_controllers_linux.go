package profile

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/twine/twine/structs"
)

// controllers has keys such as "io" for the top of the hierarchy, and "TREE/io" for the group that holds the tasks' own.
type controllers struct{ *machine }

const cgroupDir = "sys/fs/cgroup/"

func subtreeFile(key string) (file, controller string) {
	group, controller := path.Split(key)
	return cgroupDir + group + "cgroup.subtree_control", controller
}

func (controllers) traits() traits { return traits{name: structs.SettingControllers} }

func (c controllers) can(_ context.Context, abilities *abilities) {
	obstacle := c.writable(cgroupDir+"cgroup.subtree_control", "the machine does not use cgroup v2 alone")
	abilities.note(structs.SettingControllers, obstacle, strings.Fields(c.readOr(cgroupDir+"cgroup.controllers", ""))...)
}

func (c controllers) want(settings *structs.HostSettings) (entries []entry, _ error) {
	for _, name := range settings.CgroupControllers {
		entries = append(entries, entry{name, on})
		if c.CgroupTree != "" && c.has(cgroupDir+c.CgroupTree) {
			entries = append(entries, entry{c.CgroupTree + "/" + name, on})
		}
	}
	return entries, nil
}

// enabled reads the kernel's list, and also the command that a plain file still holds.
func (c controllers) enabled(file string) (names []string, _ error) {
	text, err := c.readFile(file)
	for word := range strings.FieldsSeq(text) {
		if !strings.HasPrefix(word, "-") {
			names = append(names, strings.TrimPrefix(word, "+"))
		}
	}
	return names, err
}

func (c controllers) read(_ context.Context, key string) (string, error) {
	file, controller := subtreeFile(key)
	names, err := c.enabled(file)
	return onOff(slices.Contains(names, controller)), err
}

// apply names the others too, which changes nothing for the kernel, and keeps them in a plain file.
func (c controllers) apply(_ context.Context, key, state string) error {
	file, controller := subtreeFile(key)
	names, err := c.enabled(file)
	if err != nil {
		return err
	}

	var command strings.Builder
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == controller }) {
		command.WriteString("+" + name + " ")
	}
	return c.writeFile(file, command.String()+map[string]string{on: "+", off: "-"}[state]+controller)
}

func (c controllers) undo(ctx context.Context, key, state string) error {
	err := c.apply(ctx, key, state)
	if errors.Is(err, syscall.EBUSY) {
		return fmt.Errorf("another cgroup has come to use it, so %w", errLeftAlone)
	}
	return err
}
