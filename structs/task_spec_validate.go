package structs

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Signals are the values that stop_signal may have.
var Signals = []string{
	"SIGTERM", "SIGINT", "SIGQUIT", "SIGHUP", "SIGKILL", "SIGUSR1", "SIGUSR2", "SIGWINCH", "SIGABRT", "SIGALRM",
}

var (
	// envNamePattern is wider than a shell's, since some programs read names such as "node.name".
	envNamePattern = lazily(`^[!-<>-~]{1,256}$`)
	userPattern    = lazily(`^[A-Za-z0-9_][A-Za-z0-9_.@$-]{0,63}$`)
)

// validate checks the fields whose rules are the same for every type of job.
func (s *TaskSpec) validate(p *problems) {
	names := s.declared()
	s.validatePorts(p)

	s.validateProgram(p, names)
	p.checkEnv("env", s.Env, names)
	p.checkEnvFiles("env_files", s.EnvFiles, names)
	s.APIIdentity.validate(p)
	s.validateDelegate(p)

	if !slices.Contains(Signals, s.StopSignal) && (s.Image == "" || s.StopSignal != "") {
		signal := "SIG" + strings.TrimPrefix(strings.ToUpper(s.StopSignal), "SIG")
		p.invalid("stop_signal", "is %s, not one of %s%s",
			quote(s.StopSignal), strings.Join(Signals, ", "), DidYouMean(signal, Signals))
	}
	if s.StopTimeout != nil {
		checkRange(p, "stop_timeout", *s.StopTimeout, 0, MaxDuration)
	}

	checkRange(p, "resources.cpu", s.Resources.CPU, 1, MaxCPU)
	if s.Resources.CPUMax != 0 {
		checkRange(p, "resources.cpu_max", s.Resources.CPUMax, max(minCPUMax, s.Resources.CPU), MaxCPU)
	}
	s.Resources.validateExclusive(p)
	checkRange(p, "resources.power", s.Resources.Power, 0, MaxMachineWatts)
	p.checkSize("resources.memory", s.Resources.Memory, MinMemory, MaxMemory)
	s.Resources.validateGPU(p, "resources.")
	s.validateGPUEnv(p)
	p.add("resources.custom", s.Resources.Custom.validate())
	s.Resources.validateHugepages(p)
	p.checkSize("logs.max_size", s.Logs.MaxSize, MinLogSize, maxLogSize)

	if p.fits("checks", len(s.Checks), maxChecks, "entries") {
		for i, check := range s.Checks {
			check.validate(p, fmt.Sprintf("checks[%d]", i), names)
		}
	}
}

func (s *TaskSpec) validatePorts(p *problems) {
	p.fits("ports", len(s.Ports), MaxPorts, "entries")

	for i, port := range s.Ports[:min(len(s.Ports), MaxPorts)] {
		field := fmt.Sprintf("ports[%d]", i)
		p.add(field+".name", ValidateName("port", port.Name))
		if port.Static != 0 {
			checkRange(p, field+".static", port.Static, 1, math.MaxUint16)
		}
		p.checkTags(field+".tags", port.Tags)

		for _, earlier := range s.Ports[:i] {
			switch {
			case earlier.Name == port.Name:
				p.add(field+".name", invalid("port %s is declared twice", quote(port.Name)))
			case PortEnvName(earlier.Name) == PortEnvName(port.Name):
				p.add(field+".name", invalid("ports %s and %s would both set the variable %s",
					quote(earlier.Name), quote(port.Name), quote(PortEnvName(port.Name))))
			case port.Static != 0 && earlier.Static == port.Static:
				p.invalid(field+".static", "is %d, which port %s has already", port.Static, quote(earlier.Name))
			}
		}
	}
}

func (p *problems) checkTags(field string, tags []string) {
	if !p.fits(field, len(tags), MaxTags, "entries") {
		return
	}
	for _, tag := range tags {
		if p.fits(field, len(tag), maxTagBytes, "bytes in one tag") && (tag == "" || strings.ContainsFunc(tag, unicode.IsControl)) {
			p.invalid(field, "has %s; a tag is one line that is not empty", quote(tag))
		}
	}
}

func (p *problems) checkEnv(field string, env map[string]string, names declared) {
	if !p.fits(field, len(env), MaxEnv, "entries") {
		return
	}

	for _, name := range slices.Sorted(maps.Keys(env)) {
		switch {
		case !envNamePattern.MatchString(name):
			p.invalid(field, `has the name %s; a name is 1 to 256 ASCII characters, with no "=" or space`, quote(name))
		case strings.HasPrefix(name, "TWINE_"):
			p.invalid(field+"."+name, "cannot be set: names that start with TWINE_ are reserved")
		default:
			p.checkArgument(field+"."+name, name+"="+env[name], names)
		}
	}
}

func (p *problems) checkEnvFiles(field string, paths []string, names declared) {
	if p.fits(field, len(paths), MaxTemplates, "entries") {
		for _, path := range paths {
			p.checkDeclared(field, "template", path, names.templates)
		}
	}
}

func (p *problems) checkCommand(field string, command []string, names declared) {
	if !p.fits(field, len(command), maxArguments, "arguments") {
		return
	}

	for i, argument := range command {
		if i == 0 && argument == "" {
			p.invalid(field+"[0]", "is empty; it must name the program")
		}
		p.checkArgument(fmt.Sprintf("%s[%d]", field, i), argument, names)
	}
}

// checkArgument checks text that is handed to a process. It may hold a secret,
// so no message repeats it.
func (p *problems) checkArgument(field, text string, names declared) {
	switch {
	case !p.fits(field, len(text), maxArgumentBytes, "bytes"):
	case strings.ContainsRune(text, 0):
		p.invalid(field, "has a NUL character, which no process can be given")
	case !utf8.ValidString(text):
		p.invalid(field, "is not valid UTF-8")
	default:
		p.checkReferences(field, text, names)
	}
}

// checkSize is checkRange with a hint for a number of megabytes that was read as bytes.
// A larger size is more likely to have been written in kilobytes.
func (p *problems) checkSize(field string, size, least, most Bytes) {
	if size > 0 && size < min(least, 1000) {
		p.invalid(field, `is %d bytes, and the least is %s; did you mean "%dMiB"?`, size, least, size)
		return
	}
	checkRange(p, field, size, least, most)
}
