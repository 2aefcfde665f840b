package container

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/twine/twine/structs"
)

const (
	// specVersion is the oldest that has all that is used here.
	specVersion    = "1.0.2"
	defaultShmSize = 64 * structs.MiB
	cpuPeriod      = 100_000
)

// These parts of /proc and /sys tell of the machine, or control it, and are not split by any namespace.
var (
	maskedPaths = []string{
		"/proc/acpi", "/proc/asound", "/proc/interrupts", "/proc/kcore", "/proc/keys", "/proc/latency_stats", "/proc/sched_debug",
		"/proc/scsi", "/proc/timer_list", "/proc/timer_stats", "/sys/devices/virtual/powercap", "/sys/firmware",
	}
	readOnlyPaths = []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"}
)

func (c *Config) spec(root string) (*specs.Spec, error) {
	process, err := c.process(root)
	if err != nil {
		return nil, err
	}
	mounts, err := c.mounts(root)
	if err != nil {
		return nil, err
	}

	spec := &specs.Spec{
		Version: specVersion, Hostname: c.Hostname, Process: process, Mounts: mounts,
		Root:  &specs.Root{Path: root, Readonly: c.Options.ReadOnly},
		Linux: &specs.Linux{CgroupsPath: c.Cgroup, Namespaces: c.namespaces(), Resources: c.limits()},
	}
	if err := c.addDevices(spec); err != nil || c.Options.Privileged {
		return spec, err
	}

	spec.Linux.MaskedPaths, spec.Linux.ReadonlyPaths = maskedPaths, readOnlyPaths
	spec.Linux.Seccomp, err = seccomp.GetDefaultProfile(spec)
	return spec, err
}

func (c *Config) namespaces() []specs.LinuxNamespace {
	list := []specs.LinuxNamespace{{Type: specs.MountNamespace}, {Type: specs.IPCNamespace}, {Type: specs.UTSNamespace}}
	if !c.Options.HostPID {
		list = append(list, specs.LinuxNamespace{Type: specs.PIDNamespace, Path: c.PIDNamespace})
	}
	if c.NetworkNamespace != "" {
		list = append(list, specs.LinuxNamespace{Type: specs.NetworkNamespace, Path: c.NetworkNamespace})
	}
	if c.CgroupV2 {
		list = append(list, specs.LinuxNamespace{Type: specs.CgroupNamespace})
	}
	return list
}

// limits repeats those of the cgroup above, since runtimes such as the JVM size themselves by the one that they can see.
func (c *Config) limits() *specs.LinuxResources {
	limits := &specs.LinuxResources{Devices: []specs.LinuxDeviceCgroup{{Allow: c.Options.Privileged, Access: "rwm"}}}
	if memory := int64(c.Resources.Memory); memory > 0 {
		limits.Memory = &specs.LinuxMemory{Limit: &memory}
	}
	if most := c.Resources.CPUMax; most > 0 {
		limits.CPU = &specs.LinuxCPU{Period: new(uint64(cpuPeriod)), Quota: new(max(int64(most)*cpuPeriod/int64(structs.Core), 1000))}
	}
	if c.CgroupV2 {
		limits.Unified = map[string]string{"memory.oom.group": "1"}
	}
	return limits
}

// checkSource words what runc would refuse at length.
func checkSource(root string, mount structs.Mount) error {
	source, err := os.Stat(mount.Source)
	if err != nil {
		return fmt.Errorf("the machine has no %s to mount at %s", mount.Source, mount.Path)
	}
	if target, err := openInRoot(root, mount.Path, unix.O_DIRECTORY); err == nil {
		if _ = target.Close(); !source.IsDir() {
			return fmt.Errorf("%s is a file, so it cannot be mounted at the image's directory %s", mount.Source, mount.Path)
		}
	}
	return nil
}

func (c *Config) mounts(root string) ([]specs.Mount, error) {
	special := func(path, kind, options string) specs.Mount {
		return specs.Mount{Destination: path, Type: kind, Source: kind, Options: strings.Fields(options)}
	}
	access := "ro"
	if c.Options.Privileged {
		access = "rw"
	}

	system := []specs.Mount{
		special("/proc", "proc", "nosuid noexec nodev"),
		special("/dev", "tmpfs", "nosuid mode=755 size=65536k"),
		special("/dev/pts", "devpts", "nosuid noexec newinstance ptmxmode=0666 mode=0620 gid=5"),
		special("/dev/shm", "tmpfs", fmt.Sprintf("nosuid noexec nodev mode=1777 size=%d", int64(cmp.Or(c.Options.ShmSize, defaultShmSize)))),
		special("/dev/mqueue", "mqueue", "nosuid noexec nodev"),
		special("/sys", "sysfs", "nosuid noexec nodev "+access),
		special("/sys/fs/cgroup", "cgroup", "nosuid noexec nodev "+access),
	}
	for i, size := range slices.Sorted(maps.Keys(c.Resources.Hugepages)) {
		options := fmt.Sprintf("nosuid nodev mode=1777 pagesize=%d", int64(structs.HugepageBytes(size)))
		system = append(system, special("/dev/hugepages-"+size, "hugetlbfs", options))
		if i == 0 && len(c.Resources.Hugepages) == 1 {
			system = append(system, special("/dev/hugepages", "hugetlbfs", options))
		}
	}

	var added []specs.Mount
	for _, mount := range slices.Concat(c.Mounts, c.Options.Mounts) {
		if err := checkSource(root, mount); err != nil {
			return nil, err
		}
		// The kernel would leave the mounts below a read-only one writable, so they are left out. With "rw",
		// runc 1.2 and later would clear the ro, nosuid, nodev and noexec that the machine has for the source.
		options := []string{"rbind", "rprivate"}
		if mount.ReadOnly {
			options = []string{"bind", "private", "ro"}
		}
		added = append(added, specs.Mount{Destination: mount.Path, Type: "bind", Source: mount.Source, Options: options})
	}
	for _, tmpfs := range c.Options.Tmpfs {
		added = append(added, special(tmpfs.Path, "tmpfs", fmt.Sprintf("nosuid nodev mode=1777 size=%d", int64(tmpfs.Size))))
	}

	// A mount must come after the one that it lies in.
	slices.SortStableFunc(added, func(a, b specs.Mount) int {
		return cmp.Compare(len(filepath.Clean(a.Destination)), len(filepath.Clean(b.Destination)))
	})
	return slices.Concat(system, added), nil
}
