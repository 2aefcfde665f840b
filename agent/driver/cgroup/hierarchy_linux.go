package cgroup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// hierarchy is a mounted hierarchy that this process is a member of.
type hierarchy struct {
	mount string
	// controllers is empty for v2.
	controllers []string
	// chargesHugepages says that they count as memory too. Systemd mounts v2 so from version 259.
	chargesHugepages bool
	// origin is the directory of the group that this process started in.
	origin string
}

func findHierarchies() ([]hierarchy, error) {
	mounts, err := mountinfo.GetMounts(mountinfo.FSTypeFilter("cgroup", "cgroup2"))
	if err != nil {
		return nil, err
	}
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}

	var found []hierarchy
	for line := range strings.Lines(string(memberships)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		list, path, _ := strings.Cut(rest, ":")
		names := strings.FieldsFunc(list, func(r rune) bool { return r == ',' })

		index := slices.IndexFunc(mounts, func(mount *mountinfo.Info) bool { return serves(mount, names) })
		if index >= 0 {
			mount := mounts[index]
			origin := filepath.Join(mount.Mountpoint, filepath.Join("/", strings.TrimPrefix(path, mount.Root)))
			found = append(found, hierarchy{
				mount: mount.Mountpoint, controllers: names, origin: origin, chargesHugepages: hasOption(mount, "memory_hugetlb_accounting"),
			})
		}
	}
	return found, nil
}

func serves(mount *mountinfo.Info, names []string) bool {
	if !strings.HasPrefix(mount.Mountpoint, mountRoot) {
		return false
	}
	if len(names) == 0 {
		return mount.FSType == "cgroup2"
	}
	return hasOption(mount, names[0])
}

func hasOption(mount *mountinfo.Info, option string) bool {
	return slices.Contains(strings.Split(mount.VFSOptions, ","), option)
}
