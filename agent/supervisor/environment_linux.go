package supervisor

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

// places returns the variables that say where a process finds the task's directory, which is dir on the machine, and its volumes.
func (r *run) places(dir string) map[string]string {
	places := map[string]string{"TWINE_TASK_DIR": dir}
	if r.spec.Image != "" {
		places["TWINE_TASK_DIR"] = containerTaskDir
	}

	for i, source := range r.record.intent.Volumes {
		if r.spec.Image != "" {
			source = containerPathOf(r.spec.Volumes[i])
		}
		places[structs.VolumeEnvName(r.spec.Volumes[i].Name)] = source
	}
	return places
}

// expander returns the function that fills in the run's references. Validation leaves none that lacks its variable.
func (r *run) expander(dir string) func(string) string {
	variables := r.places(dir)
	maps.Copy(variables, r.spec.Env)

	return func(text string) string {
		expanded, _ := structs.ExpandReferences(text, variables)
		return expanded
	}
}

func expandAll(words []string, expand func(string) string) []string {
	words = slices.Clone(words)
	for i := range words {
		words[i] = expand(words[i])
	}
	return words
}

// settle returns a process as it starts: with its references filled in, all the task's variables in Env, and a whole WorkDir or none.
func (r *run) settle(process structs.Process, dir string) (structs.Process, error) {
	expand, places, variables := r.expander(dir), r.places(dir), map[string]string{}
	for name, value := range r.spec.Env {
		variables[name] = expand(value)
	}
	if err := r.readEnvFiles(variables, r.spec.EnvFiles); err != nil {
		return process, err
	}
	maps.Copy(variables, r.private.Env)

	for name, value := range process.Env {
		variables[name] = expand(value)
	}
	if err := r.readEnvFiles(variables, process.EnvFiles); err != nil {
		return process, err
	}
	maps.Copy(variables, places)

	process.Env, process.Command, process.Args = variables, expandAll(process.Command, expand), expandAll(process.Args, expand)
	if process.WorkDir = expand(process.WorkDir); process.WorkDir != "" && !path.IsAbs(process.WorkDir) {
		process.WorkDir = path.Join(places["TWINE_TASK_DIR"], process.WorkDir)
	}
	return process, nil
}

// readEnvFiles takes the templates as they were when the run started, which needs no lock. No error quotes one.
func (r *run) readEnvFiles(variables map[string]string, templates []string) error {
	for _, template := range templates {
		stored := r.private.Files[template]
		if stored == nil {
			return fmt.Errorf("env_files: %s is gone from memory", template)
		}

		for i, line := range strings.Split(string(stored.First), "\n") {
			line = strings.TrimLeft(strings.TrimSuffix(line, "\r"), " \t")
			switch name, value, assigns := strings.Cut(line, "="); {
			case line == "" || line[0] == '#':
			case !assigns || name == "" || strings.ContainsAny(name, " \t") || strings.ContainsRune(line, 0):
				return fmt.Errorf("env_files: line %d of %s is not NAME=VALUE", i+1, template)
			case strings.HasPrefix(name, "TWINE_"):
				return fmt.Errorf("env_files: line %d of %s sets a name that starts with TWINE_, which is reserved", i+1, template)
			default:
				variables[name] = value
			}
		}
	}
	return nil
}
