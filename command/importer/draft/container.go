package draft

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twine/twine/structs"
)

// Container holds the options that all of a task's containers share.
type Container struct {
	ReadOnly, Privileged, HostPID bool
	ShmSize                       string

	capabilities, devices []string
	ulimits               Map
	mounts                []mount
}

// mount is a tmpfs if it has no source.
type mount struct {
	path, source, size string
	readOnly           bool
}

type volume struct{ name, path string }

// AddCapabilities adds those of the names, in any of Docker's spellings.
func (j *Job) AddCapabilities(names []string) {
	for _, name := range names {
		added := []string{strings.TrimPrefix(strings.ToUpper(name), "CAP_")}
		if added[0] == "ALL" {
			added = structs.Capabilities
		}
		for _, capability := range added {
			j.Container.capabilities = appendOnce(j.Container.capabilities, capability)
		}
	}
}

// AddDevice adds one of the machine's devices, which a container expects at target.
func (j *Job) AddDevice(line int, source, target string) {
	if target != "" && path.Clean(target) != path.Clean(source) {
		j.Note(line, "the device %s keeps that path in the container: have the program use it, and not %s", source, target)
	}
	j.Container.devices = appendOnce(j.Container.devices, path.Clean(source))
}

func appendOnce(list []string, item string) []string {
	if len(list) > structs.MaxContainerEntries || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// SetUlimit sets a limit, of which soft or hard may be empty.
func (j *Job) SetUlimit(line int, name, soft, hard string) {
	if !slices.Contains(structs.Ulimits, name) {
		j.Note(line, "the ulimit %s is left out: set it in the entrypoint", name)
		return
	}

	if soft != "" && hard != "" && soft != hard {
		j.Note(line, "the soft limit of %s is now the hard one, %s: lower it in the entrypoint if that matters", name, hard)
	}
	j.Container.ulimits.Set(name, cmp.Or(hard, soft, "0"))
}

// AddMount shows the machine's file or directory, source, at target.
func (j *Job) AddMount(line int, target, source string, readOnly bool) {
	if strings.HasSuffix(source, "docker.sock") {
		j.Note(line, "%s is mounted, but Twine's tasks are not Docker's: a program finds them by DNS, a template or the API", source)
	}
	j.addMount(line, mount{path: target, source: cleanPath(source), readOnly: readOnly})
}

// AddTmpfs puts a directory in memory at target.
func (j *Job) AddTmpfs(line int, target, size string) {
	j.addMount(line, mount{path: target, size: size})
}

func (j *Job) addMount(line int, added mount) {
	added.path = j.target(line, added.path)
	for i, other := range j.Container.mounts {
		if other.path == added.path && other.source == added.source {
			if other.readOnly != added.readOnly {
				j.Container.mounts[i].readOnly = false
				j.Note(line, "%s is writable for all of the task's processes, since they share their mounts", added.path)
			}
			return
		}
	}

	if j.canMount(line, added.path) && len(j.Container.mounts) <= 2*structs.MaxContainerEntries {
		j.Container.mounts = append(j.Container.mounts, added)
	}
}

// cleanPath leaves a path with a reference alone, since that may hold any part of it.
func cleanPath(text string) string {
	if !IsPlain(text) {
		return text
	}
	return path.Clean(text)
}

// target returns a path in the container as a block's label can have it.
func (j *Job) target(line int, target string) string {
	if !IsPlain(target) {
		j.Note(line, "the path %s names a block, so it cannot follow a variable: check what it has become", target)
	}
	return path.Join("/", Show(Settle(target)))
}

func (j *Job) canMount(line int, target string) bool {
	switch top, _, _ := strings.Cut(target[1:], "/"); {
	case top == "" || top == "proc" || top == "twine" || target == "/dev":
		j.Note(line, "the mount at %s is left out, since that path is Twine's: choose another, or see devices, privileged and host_pid", target)
	case slices.Contains(j.mountPaths(), target):
		j.Note(line, "a second mount at %s is left out, since a task's processes share their mounts: give it another path", target)
	default:
		return true
	}
	return false
}

// AddVolume adds a volume, mounted at target unless that is empty. It returns the volume's name, or "" if it was left out.
func (j *Job) AddVolume(line int, name, target string) string {
	if name = Name(name); target != "" {
		target = j.target(line, target)
	}

	switch at := slices.IndexFunc(j.volumes, func(v volume) bool { return structs.VolumeEnvName(v.name) == structs.VolumeEnvName(name) }); {
	case at >= 0 && j.volumes[at].path != target:
		j.Note(line, "the volume %s has one path for all of the task's processes: use %s, and not %s", name, j.volumes[at].path, target)
		return j.volumes[at].name
	case at >= 0:
		return j.volumes[at].name
	case target != "" && !j.canMount(line, target) || len(j.volumes) > structs.MaxVolumes:
		return ""
	}
	j.volumes = append(j.volumes, volume{name: name, path: target})
	return name
}

// HasRoomForVolume reports whether the job can have a volume of that name.
func (j *Job) HasRoomForVolume(name string) bool {
	has := slices.ContainsFunc(j.volumes, func(v volume) bool { return v.name == Name(name) })
	return j.Type != structs.JobSystem && (has || len(j.volumes) < structs.MaxVolumes)
}

// HasVolumes reports whether it has any.
func (j *Job) HasVolumes() bool { return len(j.volumes) > 0 }

func (j *Job) mountPaths() (paths []string) {
	for _, m := range j.Container.mounts {
		paths = append(paths, m.path)
	}
	for _, v := range j.volumes {
		if v.path != "" {
			paths = append(paths, v.path)
		}
	}
	return paths
}

// Obstacle returns what keeps a template or a secret's file from lying at file, or "".
func (j *Job) Obstacle(file string) string {
	taken := append(j.mountPaths(), "/proc", "/sys", "/dev", "/twine", "/etc/hosts", "/etc/resolv.conf")
	for _, t := range j.Templates[:min(len(j.Templates), structs.MaxTemplates)] {
		taken = append(taken, t.Path)
	}

	for _, other := range slices.Concat(taken, j.SecretFiles.keys, j.artifacts) {
		if Within(file, other) || Within(other, file) {
			return other
		}
	}
	return ""
}

// AddArtifact adds an artifact block, under a name like the one given.
func (j *Job) AddArtifact(name string) *Block {
	name = Unique(name, "-", func(name string) bool { return j.Obstacle(name) != "" })
	if len(j.artifacts) <= structs.MaxArtifacts {
		j.artifacts = append(j.artifacts, name)
	}
	return j.Settings.Add("artifact", name)
}

// Within reports whether a path is directory, or lies below it.
func Within(file, directory string) bool { return strings.HasPrefix(file+"/", directory+"/") }

// pageSize is what the kernel rounds a smaller size up to.
const pageSize = 4 * structs.KiB

var sizePattern = regexp.MustCompile(`(?i)^(\d+)\s*(?:([kmg])i?)?b?$`)

// Size returns a size as Docker reads it, in bytes or as "64m", as Twine writes it.
func Size(text string) string {
	match := sizePattern.FindStringSubmatch(text)
	if match == nil {
		return text
	}

	number, _ := strconv.ParseInt(match[1], 10, 64) // Out of range, it is the largest, which is refused.
	if match[2] != "" {
		return match[1] + strings.ToUpper(match[2]) + "iB"
	}
	return max(structs.Bytes(number), pageSize).String()
}

func (j *Job) writeContainer(b *Block) {
	c := &j.Container
	options := b.Add("container", "").Set("read_only", True(c.ReadOnly)).Set("privileged", True(c.Privileged)).
		Set("host_pid", True(c.HostPID)).Set("shm_size", Quote(c.ShmSize)).Set("capabilities", List(c.capabilities)).
		Set("devices", List(c.devices)).Set("ulimits", c.ulimits.value(Bare))

	for _, m := range c.mounts {
		if m.source == "" {
			options.Add("tmpfs", m.path).Set("size", Quote(m.size))
		} else {
			options.Add("mount", m.path).Set("source", Quote(m.source)).Set("read_only", True(m.readOnly))
		}
	}
	for _, v := range j.volumes {
		b.Add("volume", v.name).Set("path", Quote(v.path))
	}
}
