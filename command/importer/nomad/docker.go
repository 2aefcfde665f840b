package nomad

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
)

func (t *task) translateContainer() {
	image := t.static(t.config.LineOf("image"), t.config.Text("image"))
	for _, scheme := range []string{"docker://", "https://", "http://"} {
		image = strings.TrimPrefix(image, scheme)
	}
	if image == "" {
		image = t.file.Ask(draft.Expression, t.name()+"-image", "the image of task "+t.name())
		t.out.Note(t.line(), "task %s names no image: set %s", t.name(), draft.Variable(image))
	}

	p := t.process
	p.Image, p.Command, p.Args = image, t.withInterpreter(t.arguments("entrypoint")), t.commandLine()
	for _, key := range []string{"work_dir", "working_dir", "cwd"} {
		p.Directory = cmp.Or(p.Directory, t.expand(t.config.LineOf(key), t.config.Text(key)))
	}

	t.translateLogin()
	t.translateIsolation()
	t.translateDevices()
}

func (t *task) translateLogin() {
	auth := t.config.Get("auth")
	if auth == nil || !t.isMain() {
		return
	}

	auth.Skip()
	t.out.RegistryLogin = draft.Name(t.name() + "-registry")
	t.out.Note(auth.Line, "the registry's login is now a secret: give USER:PASSWORD to twine secret put %s", t.out.RegistryLogin)
}

func (t *task) translateIsolation() {
	c, config := &t.out.Container, t.config
	if t.isMain() {
		c.ReadOnly = config.Flag("readonly_rootfs")
	}

	privileged, hostPID := config.Flag("privileged"), config.Fixed("pid_mode") == "host"
	c.Privileged, c.HostPID = c.Privileged || privileged, c.HostPID || hostPID
	t.out.AddCapabilities(config.Texts("cap_add"))
	if len(t.members) > 1 && (privileged || hostPID || config.Has("cap_add")) {
		t.out.Note(config.Line,
			"what task %s may do on the machine, all of the task's processes now may: make it a job of its own if they must not",
			t.name())
	}
	if mode := config.Fixed("pid_mode"); mode != "" && !hostPID {
		t.out.Note(config.LineOf("pid_mode"), "pid_mode is left out: a container sees its own processes, or with host_pid the machine's")
	}

	c.ShmSize = cmp.Or(c.ShmSize, draft.Size(config.Text("shm_size")))
	for _, limit := range config.Pairs("ulimit") {
		soft, hard, _ := strings.Cut(limit.Value, ":")
		t.out.SetUlimit(limit.Line, limit.Key, soft, hard)
	}
}

func (t *task) translateDevices() {
	for _, device := range t.config.All("devices") {
		t.out.AddDevice(device.Line, t.static(device.Line, device.Text("host_path")), t.static(device.Line, device.Text("container_path")))
	}
	for _, device := range t.config.Items("devices") {
		fields := append(strings.Split(t.static(device.Line, device.Value), ":"), "")
		t.out.AddDevice(device.Line, fields[0], fields[1])
	}
}

// mounting is a mount in a driver's config, in any of its spellings.
type mounting struct {
	line                       int
	kind, source, target, size string
	readOnly                   bool
}

func (t *task) mountings() (all []mounting) {
	if !t.contained() {
		return nil
	}

	for _, item := range t.config.Items("volumes") {
		text := item.Value
		if !strings.Contains(text, ":") {
			text = draft.Settle(text)
		}

		fields := append(strings.Split(text, ":"), "", "")
		m := mounting{line: item.Line, kind: "bind", source: fields[0], target: fields[1]}
		if m.readOnly = slices.Contains(strings.Split(fields[2], ","), "ro"); t.config.Text("volume_driver") != "" {
			m.kind = "volume"
		}
		all = append(all, m)
	}

	for _, item := range t.config.Items("tmpfs") {
		target, _, _ := strings.Cut(item.Value, ":")
		all = append(all, mounting{line: item.Line, kind: "tmpfs", target: target})
	}
	for _, block := range append(t.config.All("mount"), t.config.All("mounts")...) {
		all = append(all, mountingOf(block))
	}
	return all
}

func mountingOf(block *tree.Node) mounting {
	return mounting{
		line: block.Line, kind: cmp.Or(block.Fixed("type"), "volume"), source: block.Text("source"), target: block.Text("target"),
		size:     draft.Size(block.Get("tmpfs_options").Text("size")),
		readOnly: block.Flag("readonly") || slices.Contains(block.Texts("options"), "ro"),
	}
}

// clash reports whether two containers need one path for different things, or one port.
func (g *group) clash(a, b *task) bool {
	first, second := a.claims(), b.claims()
	for claim, use := range first {
		if other, both := second[claim]; both && other != use {
			return true
		}
	}

	inner := func(t *task) (numbers []string) {
		for _, p := range g.readPorts() {
			if p.to != "" && t.uses(p) {
				numbers = append(numbers, p.to)
			}
		}
		return numbers
	}
	theirs := inner(b)
	return !g.bridged() && slices.ContainsFunc(inner(a), func(number string) bool { return slices.Contains(theirs, number) })
}

// claims returns what the task mounts at each path, and at which path it mounts each volume.
func (t *task) claims() map[string]string {
	claims := map[string]string{}
	for _, m := range t.mountings() {
		if claims[path.Clean(m.target)] = m.source; draft.IsPlain(m.source) && !path.IsAbs(m.source) {
			claims[path.Clean(m.target)] = t.name()
		}
	}
	for _, m := range t.taskBlock.All("volume_mount") {
		volume, target := "volume "+m.Text("volume"), path.Clean(m.Text("destination"))
		claims[target], claims[volume] = volume, target
	}
	return claims
}
