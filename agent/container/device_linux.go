package container

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
	"tags.cncf.io/container-device-interface/pkg/cdi"
)

func (c *Config) addDevices(spec *specs.Spec) error {
	var described []string
	for _, name := range c.Options.Devices {
		if !strings.HasPrefix(name, "/") {
			described = append(described, name)
		} else if addDevicesBelow(spec, name) == 0 {
			return fmt.Errorf("the machine has no device %s", name)
		}
	}
	if c.Options.Privileged {
		addDevicesBelow(spec, "/dev")
	}
	if len(described) == 0 {
		return nil
	}

	dirs := c.CDIDirs
	if len(dirs) == 0 {
		dirs = cdi.DefaultSpecDirs
	}
	cache, err := cdi.NewCache(cdi.WithAutoRefresh(false), cdi.WithSpecDirs(dirs...))
	if err != nil {
		return fmt.Errorf("read the CDI files: %w", err)
	}
	missing, err := cache.InjectDevices(spec, described...)
	if len(missing) > 0 {
		return fmt.Errorf("no valid CDI file in %s describes %s; for NVIDIA, run nvidia-ctk cdi generate --output=%s/nvidia.yaml",
			strings.Join(dirs, " or "), strings.Join(missing, ", "), dirs[0])
	}
	return err
}

// addDevicesBelow adds a device, or all in a directory, and returns how many it found.
func addDevicesBelow(spec *specs.Spec, top string) (found int) {
	own := []string{"/dev/pts", "/dev/shm", "/dev/mqueue", "/dev/ptmx", "/dev/console"}

	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error {
		switch skipped := slices.Contains(own, path); {
		case entry == nil:
		case skipped && entry.IsDir():
			return fs.SkipDir
		case !skipped && (path == top || entry.Type()&fs.ModeDevice != 0) && addDevice(spec, path):
			found++
		}
		return nil
	})
	return found
}

func addDevice(spec *specs.Spec, path string) bool {
	var node unix.Stat_t
	if unix.Stat(path, &node) != nil {
		return false
	}
	kind := map[uint32]string{unix.S_IFCHR: "c", unix.S_IFBLK: "b"}[node.Mode&unix.S_IFMT]
	if kind == "" {
		return false
	}

	major, minor := int64(unix.Major(node.Rdev)), int64(unix.Minor(node.Rdev))
	spec.Linux.Devices = append(spec.Linux.Devices, specs.LinuxDevice{
		Path: path, Type: kind, Major: major, Minor: minor, FileMode: new(fs.FileMode(node.Mode & 0o777)), UID: &node.Uid, GID: &node.Gid,
	})
	if rules := &spec.Linux.Resources.Devices; !(*rules)[0].Allow {
		*rules = append(*rules, specs.LinuxDeviceCgroup{Allow: true, Type: kind, Major: &major, Minor: &minor, Access: "rw"})
	}
	return true
}
