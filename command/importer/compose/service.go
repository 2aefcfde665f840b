package compose

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs"
)

// project is a Compose file.
type project struct {
	file      *draft.File
	root      *tree.Node
	variables *variables
	directory string
	services  []*service
	// directoryText refers to the variable for the project's directory, once a mount needs that.
	directoryText string
	// volumeUsers has the first service that mounts each volume.
	volumeUsers map[string]*service
}

// service is one of a project's, and the job that it becomes.
type service struct {
	*project

	block, deploy *tree.Node
	out           *draft.Job
}

// Translate returns the jobs that do what the services of the source do.
func Translate(ctx context.Context, source Source) (*draft.File, error) {
	p := &project{file: draft.NewFile(), directory: source.Directory, volumeUsers: map[string]*service{}}

	var err error
	if p.root, p.variables, err = load(ctx, source, p.file); err != nil {
		return nil, err
	}

	services := p.root.Get("services")
	if services == nil || len(services.Children) == 0 || len(services.Children) > draft.MaxParts {
		return nil, invalid("%s must have from 1 to %d services", source.Name, draft.MaxParts)
	}
	for _, block := range services.Children {
		s := &service{project: p, block: services.Get(block.Key), deploy: block.Get("deploy"), out: p.file.AddJob(block.Key)}
		s.out.Type, s.out.Origin = structs.JobService, `From the service "`+block.Key+`".`
		p.services = append(p.services, s)
	}

	// Each step needs the one before it to be done for all services.
	for _, step := range []func(*service){
		(*service).translateOrder, (*service).translate, (*service).translateAliases, (*service).translatePeers, (*service).finish,
	} {
		for _, s := range p.services {
			step(s)
		}
	}

	for _, field := range p.root.Children {
		// An extension is there to be referred to, and compose-go has put it wherever it is.
		if field.Key == "name" || strings.HasPrefix(field.Key, "x-") {
			field.Skip()
		}
	}
	guide.Account(p.root, &p.file.Notes)
	return p.file, nil
}

func (s *service) name() string { return s.block.Key }

func (s *service) translateOrder() {
	if s.deploy.Fixed("mode") == "global" && s.out.Type == structs.JobService {
		s.out.Type = structs.JobSystem
	}

	needs := s.block.Get("depends_on")
	for _, other := range s.services {
		if need := needs.Get(other.name()); need != nil {
			s.out.After = append(s.out.After, other.out.Name)
			if need.Drop("required"); need.Fixed("condition") == "service_completed_successfully" {
				other.out.Type = structs.JobBatch
			}
		}
	}
}

func (s *service) translate() {
	if s.out.Name != s.name() {
		s.out.Note(s.block.Line, "the service %s is now the job %s: have its clients use that name", s.name(), s.out.Name)
	}

	s.translateProcess()
	s.translateEnv()
	s.translateIsolation()
	s.translatePorts()
	s.translateVolumes()
	s.translateFiles()
	s.translateDeploy()
}

func (s *service) finish() {
	s.translateLabels()
	s.translateCheck()
	guide.Account(s.block, &s.out.Notes)
}

func (s *service) translateProcess() {
	b := s.block
	s.out.Main = draft.Process{
		Name: s.out.Name, Image: b.Text("image"), User: b.Text("user"), WorkDir: b.Text("working_dir"),
		Command: b.Texts("entrypoint"), Args: b.Texts("command"),
	}
	// An empty entrypoint takes the image's away.
	if main := &s.out.Main; b.Has("entrypoint") && len(main.Command) == 0 {
		main.Command, main.Args = main.Args, nil
	}

	if b.Drop("build"); s.out.Main.Image == "" {
		s.out.Main.Image = s.file.Ask(draft.Expression, s.out.Name+"-image", "the image that is built for "+s.name())
		s.out.Note(b.LineOf("build"), "Twine builds no image: push it to a registry, and set %s to its name", draft.Variable(s.out.Main.Image))
	} else if b.Has("build") {
		s.out.Note(b.LineOf("build"), "Twine builds no image: push %s to a registry", s.out.Main.Image)
	}

	s.out.SetStopSignal(b.LineOf("stop_signal"), b.Text("stop_signal"))
	s.out.StopTimeout = b.Text("stop_grace_period")
	if _, architecture, named := strings.Cut(b.Fixed("platform"), "/"); named {
		architecture, _, _ = strings.Cut(architecture, "/")
		s.out.Require = append(s.out.Require, "arch == '"+strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(architecture)+"'")
	}
}

func (s *service) translateEnv() {
	for _, item := range s.block.Items("env_file") {
		s.readEnvFile(item.Line, item.Value)
	}
	for _, block := range s.block.All("env_file") {
		s.readEnvFile(block.Line, block.Text("path"))
		block.Drop("required")
	}

	for _, pair := range s.block.Pairs("environment") {
		s.out.Main.Env.Set(pair.Key, pair.Value)
	}
}

func (s *service) readEnvFile(line int, path string) {
	values, err := s.variables.readFile(s.localPath(path))
	if err != nil {
		s.out.Note(line, "the variables of %s are left out, since it cannot be read: put it there and import again, or add them to env", path)
		return
	}

	for _, name := range slices.Sorted(maps.Keys(values)) {
		if s.file.Afford(len(values[name])) {
			s.out.Main.Env.Set(name, values[name])
		}
	}
	s.out.Note(line, "the variables of %s are written out in env: move any password to secret_env before you share this file", path)
}

// localPath returns where a file that the project names is, on this machine.
func (p *project) localPath(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.directory, path)
}

func (s *service) translateIsolation() {
	b, c := s.block, &s.out.Container
	c.ReadOnly, c.Privileged, c.ShmSize = b.Flag("read_only"), b.Flag("privileged"), draft.Size(b.Text("shm_size"))
	if c.HostPID = b.Fixed("pid") == "host"; b.Has("pid") && !c.HostPID {
		s.out.Note(b.LineOf("pid"), "pid is left out: a container sees its own processes, or with host_pid the machine's")
	}

	s.out.AddCapabilities(b.Texts("cap_add"))
	for _, device := range b.All("devices") {
		s.out.AddDevice(device.Line, device.Text("source"), device.Text("target"))
	}

	if limits := b.Get("ulimits"); limits != nil {
		for _, limit := range limits.Children {
			both := limits.Get(limit.Key)
			s.out.SetUlimit(limit.Line, limit.Key, both.Text("soft"), cmp.Or(both.Text("hard"), limits.Text(limit.Key)))
		}
	}
}

func (s *service) translateCheck() {
	if s.out.Type == structs.JobBatch {
		return
	}

	health := s.block.Get("healthcheck")
	test := health.Texts("test")
	switch {
	case health == nil:
	case health.Flag("disable") || len(test) > 0 && test[0] == "NONE":
		health.Skip()
	case len(test) < 2:
		health.Skip()
		s.out.Note(health.Line, "the image's own HEALTHCHECK is not used: give its command in a check block")
	default:
		check := draft.Check{Command: test[1:], Interval: health.Text("interval"), Timeout: cmp.Or(health.Text("timeout"), "30s")}
		if check.Failures = health.Text("retries"); test[0] == "CMD-SHELL" {
			check.Command = []string{"/bin/sh", "-c", strings.Join(test[1:], " ")}
		}
		// A check that restarts nothing needs no grace: a task is not healthy before it has passed.
		health.Drop("start_period")
		s.out.Checks = append(s.out.Checks, check)
	}
}
