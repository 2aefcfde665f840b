package draft

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Process is a task's main process, an init step or a sidecar.
type Process struct {
	Name, Image, User string
	Command, Args     []string
	Env               Map
	EnvFiles          []string
	WorkDir           string
}

func (p *Process) write(b *Block) {
	b.Set("image", Quote(p.Image)).Set("command", List(p.Command)).Set("args", List(p.Args))
	b.Set("work_dir", Quote(p.WorkDir)).Set("user", Quote(p.User))
	b.part().Set("env", p.Env.value(quote)).Set("env_files", List(p.EnvFiles))
}

// Launch has a shell start the process, if its arguments or its directory name a variable that a template or a secret sets.
func (j *Job) Launch(line int, p *Process) {
	var steps []string
	if needsShell(p.WorkDir) {
		steps, p.WorkDir = []string{"cd " + shellWord(p.WorkDir) + " || exit"}, ""
	}

	leaveToShell(p.Command)
	leaveToShell(p.Args)
	words := slices.Concat(p.Command, p.Args)
	if len(steps) == 0 && !slices.ContainsFunc(words, needsShell) {
		return
	}

	switch {
	case p.Image == "":
	case len(p.Command) == 0 && isShell(p.Args):
		j.Note(line, "%s starts through /bin/sh, and so without the image's entrypoint: check that it needs none", p.Name)
	case len(p.Command) == 0:
		words = slices.Insert(words, 0, j.askEntrypoint(line, p))
	default:
		j.Note(line, "%s starts through /bin/sh, to read a variable from a template: check that the image has one", p.Name)
	}
	p.Command, p.Args = throughShell(steps, words), nil
}

func (j *Job) askEntrypoint(line int, p *Process) string {
	what, field := "entrypoint", "Entrypoint"
	if len(p.Args) == 0 {
		what, field = "entrypoint and then the arguments", "Entrypoint and Cmd"
	}

	asked := j.file.Ask(Splice, p.Name+"-entrypoint", fmt.Sprintf("the %s of the image %s", what, p.Image))
	j.Note(line, "%s starts through /bin/sh, to read a variable from a template: set %s to the image's %s, as docker inspect shows",
		p.Name, Variable(asked), field)
	return asked
}

// Variable returns the name, as "var.NAME", of a variable that Ask gave.
func Variable(asked string) string { return Parts(asked)[0].Source }

// Command returns words as a command, through a shell if they need one.
func Command(words []string) []string {
	if leaveToShell(words); slices.ContainsFunc(words, needsShell) {
		return throughShell(nil, words)
	}
	return words
}

func needsShell(text string) bool { return Has(text, Environment) }

func isShell(words []string) bool {
	return len(words) > 0 && slices.Contains([]string{"sh", "bash", "ash", "dash"}, path.Base(words[0]))
}

// leaveToShell lets a shell that the words start expand the variables of its own script, unless quotes might keep it from that.
func leaveToShell(words []string) {
	if len(words) < 3 || !isShell(words) || words[1] != "-c" || strings.Contains(words[2], "'") {
		return
	}

	words[2] = Replace(words[2], func(part Part) string {
		if part.Kind == Environment {
			return "${" + part.Source + "}"
		}
		return part.String()
	})
}

// throughShell keeps the words that need no shell out of the script, as far as it can.
func throughShell(steps, words []string) []string {
	first := slices.IndexFunc(words, needsShell)
	if first < 0 {
		first = len(words)
	}

	last := `exec "$@"`
	for _, word := range words[first:] {
		last += " " + shellWord(word)
	}
	return slices.Concat([]string{"/bin/sh", "-c", strings.Join(append(steps, last), "; "), "sh"}, words[:first])
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes a text, whatever its variables turn out to hold.
func shellWord(text string) string {
	const escaped = `replace(%s, "'", "'\\''")`

	if text == "" {
		return "''"
	}
	return Replace(text, func(part Part) string {
		switch {
		case part.Kind == Environment:
			return `"$` + part.Source + `"`
		case part.Kind == Expression:
			return "'" + Refer(Expression, fmt.Sprintf(escaped, part.Source)) + "'"
		case part.Kind == Splice:
			return Refer(Expression, fmt.Sprintf(`join(" ", [for word in %s : "'${`+escaped+`}'"])`, part.Source, "word"))
		case part.Kind == Late:
			return "'" + part.String() + "'"
		case plainWord.MatchString(part.Source):
			return part.String()
		}
		return "'" + strings.ReplaceAll(part.Source, "'", `'\''`) + "'"
	})
}
