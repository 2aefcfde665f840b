package structs

import (
	"fmt"
	"maps"
	"math"
	"path"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxContainerEntries bounds each list of a Container.
const MaxContainerEntries = 64

// Container holds the options of a task that has an image. They apply to each of its processes.
type Container struct {
	// ReadOnly makes the image's files read-only.
	ReadOnly bool    `json:"read_only,omitempty"`
	Mounts   []Mount `json:"mounts,omitempty"`
	Tmpfs    []Tmpfs `json:"tmpfs,omitempty"`
	// ShmSize is that of /dev/shm. Zero means 64MiB.
	ShmSize Bytes `json:"shm_size,omitempty"`
	// Ulimits sets both the soft and the hard limit. -1 means the most that the machine allows.
	Ulimits map[string]int `json:"ulimits,omitempty"`

	// Capabilities are added to the default ones, and named without "CAP_".
	Capabilities []string `json:"capabilities,omitempty"`
	// Devices are paths below /dev, or CDI names such as "vendor.com/class=name".
	Devices []string `json:"devices,omitempty"`
	// Privileged gives all capabilities and devices, and lifts the seccomp filter.
	Privileged bool `json:"privileged,omitempty"`
	// HostPID shows the machine's processes.
	HostPID bool `json:"host_pid,omitempty"`
}

// Mount shows a file or directory of the machine, Source, at Path in a container.
type Mount struct {
	// Path is where the container finds it.
	Path string `json:"path"`
	// Source is the machine's file or directory, which must exist.
	Source string `json:"source"`
	// ReadOnly refuses writes, and leaves out the mounts below Source.
	ReadOnly bool `json:"read_only,omitempty"`
}

// Tmpfs is a directory in memory, whose content counts against the task's limit.
type Tmpfs struct {
	// Path is where the container finds it.
	Path string `json:"path"`
	// Size is zero for no limit of its own.
	Size Bytes `json:"size,omitempty"`
}

// Ulimits are the limits that a container may set.
var Ulimits = []string{"core", "memlock", "nofile", "nproc", "stack"}

// Capabilities are those of Linux, in the order of their numbers.
var Capabilities = strings.Fields(`CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE
	NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT SYS_PTRACE SYS_PACCT SYS_ADMIN
	SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL SETFCAP MAC_OVERRIDE MAC_ADMIN SYSLOG
	WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF CHECKPOINT_RESTORE`)

var (
	cdiPattern           = lazily(`^[A-Za-z][\w.-]{0,127}/[A-Za-z][\w.-]{0,63}=\w[\w.:-]{0,127}$`)
	containerUserPattern = lazily(`^\w[\w.@$-]{0,63}(:\w[\w.@$-]{0,63})?$`)
)

// Bridged reports whether the task has a network of its own.
func (s *TaskSpec) Bridged() bool {
	return slices.ContainsFunc(s.Ports, func(port Port) bool { return port.To != 0 })
}

// InnerPorts takes the ports' numbers on the machine, and returns them as the task's processes see them.
func (s *TaskSpec) InnerPorts(outer map[string]int) map[string]int {
	inner := maps.Clone(outer)
	for _, port := range s.Ports {
		if _, known := inner[port.Name]; known && port.To != 0 {
			inner[port.Name] = port.To
		}
	}
	return inner
}

// validateProgram checks what the main process is to run, and as whom.
func (s *TaskSpec) validateProgram(p *problems, names declared) {
	s.Main().validate(p, "", s.Image != "", names)
	s.validateDigests(p)
	s.validateProcesses(p, names)
	s.validateArtifacts(p)

	for i, port := range s.Ports[:min(len(s.Ports), MaxPorts)] {
		if field := fmt.Sprintf("ports[%d].to", i); port.To != 0 && s.Image == "" {
			p.invalid(field, "needs an image: a command on the host has the host's network")
		} else if port.To != 0 {
			checkRange(p, field, port.To, 1, math.MaxUint16)
		}
	}

	if s.Image != "" {
		s.Container.validate(p)
	} else if !reflect.DeepEqual(s.Container, Container{}) {
		p.invalid("container", "needs an image")
	}
}

func (c *Container) validate(p *problems) {
	const field = "container."
	longest := max(len(c.Mounts), len(c.Tmpfs), len(c.Capabilities), len(c.Devices), len(c.Ulimits))
	if !p.fits("container", longest, MaxContainerEntries, "entries in one list") {
		return
	}
	c.validateMounts(p)

	if c.ShmSize != 0 {
		p.checkSize(field+"shm_size", c.ShmSize, 4*KiB, MaxMemory)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Ulimits)) {
		if !slices.Contains(Ulimits, name) {
			p.invalid(field+"ulimits", "has %s, not one of %s%s", quote(name), strings.Join(Ulimits, ", "), DidYouMean(name, Ulimits))
		} else if c.Ulimits[name] < -1 {
			p.invalid(field+"ulimits", "has %d for %s; a limit is 0 or more, or -1 for the most", c.Ulimits[name], name)
		}
	}
	for _, name := range c.Capabilities {
		if !slices.Contains(Capabilities, name) {
			p.invalid(field+"capabilities", `has %s, not a capability such as "NET_ADMIN"%s`,
				quote(name), DidYouMean(strings.TrimPrefix(strings.ToUpper(name), "CAP_"), Capabilities))
		}
	}
	for _, name := range c.Devices {
		if strings.Contains(name, ":/") {
			p.invalid(field+"devices", "has %s; give one path, which is the same in the container", quote(name))
		} else if !cdiPattern.MatchString(name) && (!strings.HasPrefix(name, "/dev/") || !isPlainPath(name)) {
			p.invalid(field+"devices", `has %s, which is neither a path such as "/dev/fuse" nor a CDI name such as "vendor.com/class=name"`,
				quote(name))
		}
	}
}

func (c *Container) validateMounts(p *problems) {
	var taken []string
	checkTarget := func(field, target string) {
		p.checkMountTarget(field, target, slices.Contains(taken, target))
		taken = append(taken, target)
	}

	for i, mount := range c.Mounts {
		field := fmt.Sprintf("container.mounts[%d]", i)
		if checkTarget(field+".path", mount.Path); !isPlainPath(mount.Source) {
			p.invalid(field+".source", `is %s, not a whole path on the machine, such as "/srv/data"`, quote(mount.Source))
		}
	}
	for i, tmpfs := range c.Tmpfs {
		field := fmt.Sprintf("container.tmpfs[%d]", i)
		if checkTarget(field+".path", tmpfs.Path); tmpfs.Size != 0 {
			p.checkSize(field+".size", tmpfs.Size, 4*KiB, MaxMemory)
		}
	}
}

func (p *problems) checkMountTarget(field, target string, taken bool) {
	top, _, _ := strings.Cut(strings.TrimPrefix(target, "/"), "/")
	switch {
	case !isPlainPath(target) || target == "/":
		p.invalid(field, `is %s, not a whole path in the container, such as "/data"`, quote(target))
	case top == "proc" || top == "twine" || target == "/dev":
		p.invalid(field, "is %s, and /%s is Twine's to mount", quote(target), top)
	case taken:
		p.invalid(field, "is %s, which is mounted twice", quote(target))
	}
}

// isPlainPath reports whether a path is absolute, printable and free of detours. It may end in a slash.
func isPlainPath(text string) bool {
	const maxPathBytes = 1024
	clean := path.Clean(text)
	return path.IsAbs(text) && (clean == text || clean+"/" == text) && len(text) <= maxPathBytes &&
		utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}
