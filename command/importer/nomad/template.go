package nomad

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/lookup"
	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs"
)

// reading is a template of one of the job's units that restarts its task when another job's endpoints change.
type reading struct {
	reader    *unit
	line      int
	path, job string
}

// translateTemplates takes those that set variables first, since the others may read them.
func (t *task) translateTemplates(files []*file) {
	for _, setsEnv := range []bool{true, false} {
		for _, f := range files {
			if f.block.Flag("env") == setsEnv {
				t.translateTemplate(f, setsEnv)
			}
		}
	}
}

func (t *task) translateTemplate(f *file, setsEnv bool) {
	text, read := t.templateText(f)
	onChange, signal := t.onChange(f.block)

	if setsEnv {
		rest := t.takeVariables(f.block.Line, text)
		if rest != "" {
			text = rest
			t.process.EnvFiles = append(t.process.EnvFiles, f.paths[0])
		} else if !t.isNamedElsewhere(f) {
			t.out.Templates = slices.DeleteFunc(t.out.Templates, func(other draft.Template) bool { return slices.Contains(f.paths, other.Path) })
			f.block.Drop("perms", "uid", "gid")
			return
		}
	}

	for i, template := range t.out.Templates {
		if slices.Contains(f.paths, template.Path) {
			t.out.Templates[i] = draft.Template{Path: template.Path, Text: text, OnChange: onChange, Signal: signal}
			t.scripts[template.Path], t.scripts[t.reach(template.Path)] = text, text
			for _, job := range read {
				if onChange == "" && t.out.Type != structs.JobBatch {
					t.readings = append(t.readings, reading{reader: t.unit, line: f.block.Line, path: template.Path, job: job})
				}
			}
		}
	}
}

// isNamedElsewhere reports whether the task's process is shown the file of a template.
func (t *task) isNamedElsewhere(f *file) bool {
	return f.paths[0] != t.home(f.own) || t.config.Mentions(path.Base(f.own))
}

// templateText also returns the jobs that the template reads.
func (t *task) templateText(f *file) (text string, read []string) {
	line := f.block.LineOf("data")
	if source := f.block.Text("source"); source != "" && !f.block.Has("data") {
		asked := t.file.Ask(draft.Expression, path.Base(f.own)+"-text", "the text of the template "+source)
		t.out.Note(f.block.LineOf("source"), `the template's text is in %s, which only Nomad's client had: `+
			`put file("NAME") in the place of %s, or give it as data and import again`, source, draft.Variable(asked))
		return asked, nil
	}

	data := t.replace(directoryPattern, f.block.Text("data"), func(_, name string) string { return directories[name] })
	world := &templateWorld{task: t, data: f.block.Peek("data"), line: line, name: path.Base(f.own)}
	text, err := lookup.Translate(data, cmp.Or(f.block.Fixed("left_delimiter"), "{{"), cmp.Or(f.block.Fixed("right_delimiter"), "}}"), world)
	if err != nil {
		t.out.Note(line, "the template is kept as it is, since it cannot be read (%s): mend it, and import again", err.Error())
		return data, nil
	}
	return t.renameHosts(line, t.relocateInFile(line, text)), world.read
}

// relocateInFile keeps the old path of a volume on the host, since a template is rendered before the new one is known.
// Nor is the task's directory, so a path into that is relative.
func (t *task) relocateInFile(line int, text string) string {
	all := t.moves
	defer func() { t.moves = all }()

	t.moves = moves{}
	for old, now := range all {
		if !draft.Has(now, draft.Late) {
			t.moves[old] = now
		} else if strings.Contains(text, old) {
			t.out.Note(line, "the template names %s, which is now %s: pass that in an argument or a variable", old, now)
		}
	}
	return t.relocateFrom("", text)
}

func (t *task) onChange(block *tree.Node) (onChange, signal string) {
	mode, signal := block.Fixed("change_mode"), draft.Signal(block.Fixed("change_signal"))
	switch {
	case mode == "" || mode == "restart":
		return "", ""
	case mode == "noop":
		return "none", ""
	case mode == "signal" && t.isMain() && slices.Contains([]string{"SIGHUP", "SIGUSR1", "SIGUSR2", "SIGWINCH", "SIGALRM"}, signal):
		return "signal", signal
	}

	block.Drop("change_script")
	t.out.Note(block.LineOf("change_mode"), "a change now restarts a service's task, since only its main process can get a signal, "+
		"and only one to reload: to run a command instead, see validate")
	return "", ""
}

// breakRolls keeps jobs from restarting each other for ever, since a restart changes a job's endpoints.
func (j *job) breakRolls() {
	reads := map[string][]string{}
	for _, r := range j.readings {
		out := r.reader.out
		if !reaches(reads, r.job, out.Name, map[string]bool{}) {
			if !slices.Contains(reads[out.Name], r.job) {
				reads[out.Name] = append(reads[out.Name], r.job)
			}
			continue
		}

		for i := range out.Templates {
			if out.Templates[i].Path == r.path {
				out.Templates[i].OnChange = "none"
			}
		}
		out.Note(r.line,
			`a change of %s no longer restarts the task, which would change it again: use on_change = "signal" if it can reload`, r.path)
	}
}

func reaches(next map[string][]string, from, to string, seen map[string]bool) bool {
	if from == to || seen[from] {
		return from == to
	}
	seen[from] = true
	return slices.ContainsFunc(next[from], func(step string) bool { return reaches(next, step, to, seen) })
}

// templateWorld answers for one template of a task.
type templateWorld struct {
	task *task
	data *tree.Node
	// line is that of the part that is being translated.
	line int
	name string
	read []string
}

func (w *templateWorld) At(line int) {
	if w.data.Heredoc {
		w.line = w.data.Line + line
	}
}

func (w *templateWorld) Variable(name string) string {
	t := w.task
	if secret, is := t.out.SecretEnv.Get(name); is {
		return lookup.Secret(secret)
	}

	switch value, found := t.resolve(w.line, name); {
	case t.rendered[name]:
		return t.ask(w.line, name)
	case found:
		return value
	case nomadOwnPattern.MatchString(name):
		return t.ask(w.line, name)
	}
	t.out.Note(w.line, "the template reads %s, which the task does not set, so it is left empty: give it in env, and import again", name)
	return ""
}

func (w *templateWorld) Service(name string) lookup.Service {
	found, known := w.task.findService(name)
	if !known {
		w.task.out.Note(w.line, "the service %s is taken to be the job %s, at the port whose name sorts first: check both", name, found.Job)
	}

	w.read = append(w.read, found.Job)
	return found
}

func (w *templateWorld) Secret(path, origin string) string {
	name := w.task.secretName(path, origin)
	w.task.out.Note(w.line, "%s is now a secret: give its value to twine secret put %s", origin, name)
	return name
}

// secretName gives two origins two names, also where their paths differ only in signs.
func (j *job) secretName(path, origin string) string {
	if j.secrets[origin] == "" && j.file.Afford(nodeBytes*len(j.secrets)) {
		j.secrets[origin] = draft.Unique(draft.Name(path), "-", func(name string) bool { return j.secretNames[name] })
		j.secretNames[j.secrets[origin]] = true
	}
	return j.secrets[origin]
}

func (w *templateWorld) Note(message draft.Advice, subject string) {
	w.task.out.Note(w.line, "%s %s", subject, message)
}

func (w *templateWorld) Missing(source, cause string) string {
	asked := w.task.file.Ask(draft.Expression, w.name+"-part", fmt.Sprintf("the text, in Twine's template language, for %.400s", source))
	w.task.out.Note(w.line,
		"%s has no counterpart in a template: set %s to text that takes the place of %s", cause, draft.Variable(asked), source)
	return asked
}
