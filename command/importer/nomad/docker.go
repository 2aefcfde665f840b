package nomad

import (
	"cmp"
	"strings"

	"github.com/twine/twine/command/importer/draft"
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
		p.WorkDir = cmp.Or(p.WorkDir, t.expand(t.config.LineOf(key), t.config.Text(key)))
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
