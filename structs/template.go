package structs

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// MaxTemplates bounds the templates of a task.
const MaxTemplates = 32

// OnChange says what follows when a running task's template gives a new file.
type OnChange string

// The answers to a change.
const (
	// OnChangeRoll restarts the task, through the gate.
	OnChangeRoll   OnChange = "roll"
	OnChangeSignal OnChange = "signal"
	// OnChangeNone is for a task that reads the file again by itself.
	OnChangeNone OnChange = "none"
)

// defaultTemplateSignal is that of a template whose OnChange is OnChangeSignal.
const defaultTemplateSignal = "SIGHUP"

// Template is a file that the agent makes, and keeps up to date.
type Template struct {
	// Path is within the task's directory or, with an image, may be a whole path in the container.
	Path string `json:"path"`
	// Text is in Go's template language.
	Text string `json:"text"`
	// Validate runs in the task after a change. Unless it exits with 0, the last good file is put back.
	Validate []string `json:"validate,omitempty"`
	// OnChange is what happens to the task when the file changes.
	OnChange OnChange `json:"on_change,omitempty"`
	// Signal is sent to the main process, if OnChange asks for one.
	Signal string `json:"signal,omitempty"`
}

func (j *Job) templatesWithDefaults() []Template {
	templates := slices.Clone(j.Templates)
	for i := range templates {
		switch t := &templates[i]; {
		case t.OnChange == OnChangeSignal:
			t.Signal = cmp.Or(t.Signal, defaultTemplateSignal)
		case t.OnChange != "":
		case t.Signal != "":
			t.OnChange = OnChangeSignal
		case j.Type == JobBatch:
			t.OnChange = OnChangeNone
		default:
			t.OnChange = OnChangeRoll
		}
	}
	return templates
}

// validateFiles checks the templates and the secret files, but not the templates' text.
func (j *Job) validateFiles(p *problems) {
	if !p.fits("templates", len(j.Templates), MaxTemplates, "entries") || len(j.SecretFiles) > MaxTaskSecrets {
		return
	}

	taken, names := j.takenPaths(), j.declared()
	for i, t := range j.Templates {
		field := fmt.Sprintf("templates[%d].", i)
		j.checkFilePath(p, field+"path", t.Path, &taken)
		p.checkCommand(field+"validate", t.Validate, names)

		switch {
		case t.Text == "":
			p.invalid(field+"text", `is missing; give it, or read it with file("NAME")`)
		case !checkChoice(p, field+"on_change", t.OnChange, OnChangeRoll, OnChangeSignal, OnChangeNone):
		case t.OnChange == OnChangeRoll && j.Type == JobBatch:
			p.invalid(field+"on_change", `cannot be "roll" in a batch job, whose work would start again`)
		case t.OnChange != OnChangeSignal && t.Signal != "":
			p.invalid(field+"signal", `needs on_change = "signal"`)
		case t.OnChange == OnChangeSignal && !slices.Contains(reloadSignals, t.Signal):
			p.invalid(field+"signal", `is %s, not one of %s; to stop the task, use on_change = "roll"`,
				quote(t.Signal), strings.Join(reloadSignals, ", "))
		}
	}
	for _, file := range slices.Sorted(maps.Keys(j.SecretFiles)) {
		j.checkFilePath(p, "secret_files", file, &taken)
	}
}

// reloadSignals leave out those that ask for a stop, which would not pass the gate.
var reloadSignals = []string{"SIGHUP", "SIGUSR1", "SIGUSR2", "SIGWINCH", "SIGALRM"}

// takenPaths returns where a file would be hidden or overwritten.
func (s *TaskSpec) takenPaths() []string {
	taken := []string{"/proc", "/sys", "/dev", "/twine", "/etc/hosts", "/etc/resolv.conf"}
	for _, artifact := range s.Artifacts {
		taken = append(taken, artifact.Name)
	}
	return append(taken, s.mountPaths()...)
}

func (s *TaskSpec) mountPaths() (paths []string) {
	for _, mount := range s.Container.Mounts {
		paths = append(paths, path.Clean(mount.Path))
	}
	for _, tmpfs := range s.Container.Tmpfs {
		paths = append(paths, path.Clean(tmpfs.Path))
	}
	for _, volume := range s.Volumes {
		if volume.Path != "" {
			paths = append(paths, path.Clean(volume.Path))
		}
	}
	return paths
}

func (s *TaskSpec) checkFilePath(p *problems, field, file string, taken *[]string) {
	overlaps := func(other string) bool {
		return strings.HasPrefix(file+"/", other+"/") || strings.HasPrefix(other+"/", file+"/")
	}

	switch whole := "/" + strings.TrimPrefix(file, "/"); {
	case !isPlainPath(whole) || strings.HasSuffix(whole, "/"):
		p.invalid(field, `has %s, not the plain path of a file in the task, such as "conf/app.conf"`, quote(file))
	case path.IsAbs(file) && s.Image == "":
		p.invalid(field, "has %s; without an image, a file lies in the task's directory, so leave out the leading /", quote(file))
	case slices.ContainsFunc(*taken, overlaps):
		p.invalid(field, "has %s, which overlaps %s", quote(file), quote((*taken)[slices.IndexFunc(*taken, overlaps)]))
	default:
		*taken = append(*taken, file)
	}
}
