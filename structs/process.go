package structs

import (
	"fmt"
	"slices"
	"strings"
)

// MaxProcesses bounds a task's init steps and sidecars together.
const MaxProcesses = 16

// MainProcess is the name of the process that the job's own command or image gives.
const MainProcess = "main"

// Process is an init step or a sidecar. It shares its task's network, directory, limits and log.
type Process struct {
	Name string `json:"name"`
	// Image is the job's unless it is set. Only a job that has an image may set it.
	Image string `json:"image,omitempty"`
	// Command and Args are read as a job's are.
	Command []string `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	// Env is added to the job's.
	Env map[string]string `json:"env,omitempty"`
	// EnvFiles are read as the job's are, and after those.
	EnvFiles []string `json:"env_files,omitempty"`
	// WorkDir is read as the job's is, which is only the main process's.
	WorkDir string `json:"work_dir,omitempty"`
	// User is an account of the image. Without it, a process that has the job's image has the job's user too.
	User string `json:"user,omitempty"`
}

// Main returns the task's main process.
func (s *TaskSpec) Main() Process {
	return Process{Name: MainProcess, Image: s.Image, Command: s.Command, Args: s.Args, WorkDir: s.WorkDir, User: s.User}
}

func (s *TaskSpec) validateProcesses(p *problems, names declared) {
	if !p.fits("sidecars", len(s.Init)+len(s.Sidecars), MaxProcesses, "entries, with the init steps") {
		return
	}

	taken := []string{MainProcess}
	for i, process := range slices.Concat(s.Init, s.Sidecars) {
		prefix := fmt.Sprintf("init[%d].", i)
		if i >= len(s.Init) {
			prefix = fmt.Sprintf("sidecars[%d].", i-len(s.Init))
		}

		if p.add(prefix+"name", ValidateName("process", process.Name)); slices.Contains(taken, process.Name) {
			p.invalid(prefix+"name", "is %s, as is that of another of the task's processes", quote(process.Name))
		}
		taken = append(taken, process.Name)

		switch {
		case s.Image == "" && process.Image != "":
			p.invalid(prefix+"image", "needs the job to have an image too: a task runs either in containers or on the host")
		case s.Image == "" && process.User != "":
			p.invalid(prefix+"user", "needs an image: on the host, all of a task's processes have the job's user")
		case process.Image == "" && len(process.Command)+len(process.Args) == 0:
			p.invalid(prefix+"command", "is missing; give the program and its arguments")
		default:
			process.validate(p, prefix, s.Image != "", names)
		}
		p.checkEnv(prefix+"env", process.Env, names)
		p.checkEnvFiles(prefix+"env_files", process.EnvFiles, names)
	}
}

func (c Process) validate(p *problems, prefix string, contained bool, names declared) {
	switch {
	case c.Image != "":
		p.checkImage(prefix+"image", c.Image)
	case !contained && len(c.Command) == 0:
		p.invalid(prefix+"command", `is missing; give the program and its arguments, such as ["/bin/sleep", "60"], or an image`)
	}
	p.checkCommand(prefix+"command", c.Command, names)

	if len(c.Args) > 0 && !contained {
		p.invalid(prefix+"args", "needs an image; without one, command holds the program and its arguments")
	} else if p.fits(prefix+"args", len(c.Args), maxArguments, "arguments") {
		for i, argument := range c.Args {
			p.checkArgument(fmt.Sprintf("%sargs[%d]", prefix, i), argument, names)
		}
	}

	p.checkArgument(prefix+"work_dir", c.WorkDir, names)
	if slices.Contains(strings.Split(c.WorkDir, "/"), "..") || strings.HasPrefix(c.WorkDir, "~") {
		p.invalid(prefix+"work_dir", `is %s; give a whole path, or one within the task's directory, with no ".." or "~"`, quote(c.WorkDir))
	}

	pattern := userPattern
	if contained {
		pattern = containerUserPattern
	}
	if c.User != "" && !pattern.MatchString(c.User) {
		p.invalid(prefix+"user", "is %s, which cannot be the name of an account", quote(c.User))
	}
}
