package structs

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A reference, such as "port.http" or "task.index", stands in a command for one of the variables that a task gets as it starts.

// referencePattern matches "${SCOPE.NAME}" with every "$" before it. There, and
// nowhere else, "$$" stands for one "$"; a "$" that is left over makes a reference.
var referencePattern = regexp.MustCompile(`(\$+)\{((?:port|host_port|task|volume)\.[A-Za-z0-9_-]+)\}`)

// taskVariables has the variable that each "task.NAME" stands for.
var taskVariables = map[string]string{
	"index": "TWINE_TASK_INDEX", "count": "TWINE_TASK_COUNT", "dir": "TWINE_TASK_DIR",
	"ip": "TWINE_IP", "machine": "TWINE_MACHINE", "fencing_number": "TWINE_FENCING_NUMBER",
}

// ReferenceEnvName returns the variable that a reference stands for, or "" if there is none.
func ReferenceEnvName(reference string) string {
	switch scope, name, _ := strings.Cut(reference, "."); scope {
	case "task":
		return taskVariables[name]
	case "port", "host_port", "volume":
		return "TWINE_" + strings.ToUpper(scope+"_"+strings.ReplaceAll(name, "-", "_"))
	}
	return ""
}

// PortEnvName returns the variable that gives a task the number of the named port.
func PortEnvName(name string) string { return ReferenceEnvName("port." + name) }

// VolumeEnvName returns the variable that gives a task the path of the named volume.
func VolumeEnvName(name string) string { return ReferenceEnvName("volume." + name) }

// ExpandReferences replaces each "${REFERENCE}" in the text of a spec by the value of its variable, and each
// "$${REFERENCE}" by the literal "${REFERENCE}". One whose variable is not set stays, and the text is then not whole.
func ExpandReferences(text string, variables map[string]string) (expanded string, whole bool) {
	whole = true
	expanded = referencePattern.ReplaceAllStringFunc(text, func(match string) string {
		parts := referencePattern.FindStringSubmatch(match)
		dollars := len(parts[1])
		literal := match[:dollars/2]

		if dollars%2 == 0 {
			return literal + match[dollars:]
		}
		if value, set := variables[ReferenceEnvName(parts[2])]; set {
			return literal + value
		}
		whole = false
		return match
	})
	return expanded, whole
}

// EscapeReferences returns the text that ExpandReferences turns back into literal.
func EscapeReferences(literal string) string {
	return referencePattern.ReplaceAllString(literal, "$1$0")
}

// AppendReference adds a reference to the end of a spec's text.
func AppendReference(text, reference string) string {
	dollars := text[len(strings.TrimRight(text, "$")):]
	return text + dollars + "${" + reference + "}"
}

// declared has the names that a task's commands and checks may refer to.
type declared struct{ ports, volumes, templates []string }

func (s *TaskSpec) declared() (names declared) {
	for _, port := range s.Ports[:min(len(s.Ports), MaxPorts)] {
		names.ports = append(names.ports, port.Name)
	}
	for _, volume := range s.Volumes[:min(len(s.Volumes), MaxVolumes)] {
		names.volumes = append(names.volumes, volume.Name)
	}
	for _, template := range s.Templates[:min(len(s.Templates), MaxTemplates)] {
		names.templates = append(names.templates, template.Path)
	}
	return names
}

func (p *problems) checkReferences(field, text string, names declared) {
	for _, parts := range referencePattern.FindAllStringSubmatch(text, -1) {
		switch scope, name, _ := strings.Cut(parts[2], "."); {
		case len(parts[1])%2 == 0 || len(*p) == maxProblems:
		case scope == "volume":
			p.checkDeclared(field, "volume", name, names.volumes)
		case scope != "task":
			p.checkDeclared(field, "port", name, names.ports)
		case taskVariables[name] == "":
			known := slices.Sorted(maps.Keys(taskVariables))
			p.invalid(field, "names task.%.80s, but a task has only %s%s", name, strings.Join(known, ", "), DidYouMean(name, known))
		}
	}
}

func (p *problems) checkDeclared(field, noun, name string, known []string) {
	if len(*p) < maxProblems && !slices.Contains(known, name) {
		p.invalid(field, "names the %s %s, which the job does not declare%s", noun, quote(name), DidYouMean(name, known))
	}
}
