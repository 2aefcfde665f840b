package nomad

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/twine/twine/command/importer/draft"
)

var (
	// runtimePattern matches what Nomad's client fills in, and a shell's way to name one of the task's directories.
	runtimePattern   = regexp.MustCompile(`\$\{ *([\w.-]+) *\}|\$(NOMAD_(?:TASK|ALLOC|SECRETS)_DIR)\b`)
	directoryPattern = regexp.MustCompile(`\$\{(NOMAD_(?:TASK|ALLOC|SECRETS)_DIR)\}|\$(NOMAD_(?:TASK|ALLOC|SECRETS)_DIR)\b`)
	nomadOwnPattern  = regexp.MustCompile(`^(NOMAD_|attr\.|node\.|meta\.|var\.|secret\.)`)
	// shellUsePattern matches a variable of Nomad's that is left for a script to read.
	shellUsePattern = regexp.MustCompile(`\$\{?(NOMAD_\w+)`)
)

var directories = map[string]string{"NOMAD_TASK_DIR": "/local", "NOMAD_SECRETS_DIR": "/secrets", "NOMAD_ALLOC_DIR": "/alloc"}

// counterparts has Twine's reference for each of Nomad's variables that has one.
var counterparts = map[string]string{
	"NOMAD_ALLOC_INDEX": "task.index", "node.unique.name": "task.machine", "node.unique.id": "task.machine",
	"attr.unique.hostname": "task.machine", "attr.unique.consul.name": "task.machine", "attr.unique.network.ip-address": "task.ip",
	"NOMAD_ALLOC_ID": "task.fencing_number", "NOMAD_SHORT_ALLOC_ID": "task.fencing_number",
}

func late(reference string) string { return draft.Refer(draft.Late, reference) }

// expand translates an argument or the value of a variable.
func (t *task) expand(line int, text string) string {
	return t.renameHosts(line, t.relocate(t.fill(line, text)))
}

// static translates a text that must be known when the job is submitted.
func (t *task) static(line int, text string) string {
	return t.withoutLate(line, t.fill(line, text))
}

// fill puts its counterpart in the place of each "${NAME}". A name that is not Nomad's is for a shell, and stays.
func (t *task) fill(line int, text string) string {
	const maxDepth = 16

	t.depth++
	defer func() { t.depth-- }()
	if t.depth > maxDepth {
		t.out.Note(line, "the variables in %s name each other in a circle: write their values out", text)
		return text
	}

	return t.replace(runtimePattern, text, func(match, name string) string {
		if value, found := t.resolve(line, name); found {
			return value
		}
		if nomadOwnPattern.MatchString(name) {
			return t.ask(line, name)
		}
		return match
	})
}

// replace calls change with each match of a pattern, and with the one of its two groups that is not empty.
func (t *task) replace(pattern *regexp.Regexp, text string, change func(match, name string) string) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		groups := pattern.FindStringSubmatch(match)
		if !t.file.Afford(len(match)) {
			return ""
		}

		changed := change(match, cmp.Or(groups[1:]...))
		t.file.Afford(len(changed))
		return changed
	})
}

func (t *task) ask(line int, name string) string {
	asked := t.file.Ask(draft.Expression, name, "what takes the place of Nomad's "+name)
	t.out.Note(line, "%s has no counterpart here: set %s to what takes its place", name, draft.Variable(asked))
	return asked
}

// withoutLate asks for what is known only once a task starts.
func (t *task) withoutLate(line int, text string) string {
	return draft.Replace(text, func(part draft.Part) string {
		if part.Kind != draft.Environment && part.Kind != draft.Late {
			return part.String()
		}
		for _, p := range t.out.Ports {
			if fixed := cmp.Or(p.To, p.Static); part.Kind == draft.Late && "port."+p.Name == part.Source && fixed != "" {
				return fixed
			}
		}

		asked := t.file.Ask(draft.Expression, part.Source, "a value for all tasks in the place of "+part.String())
		t.out.Note(line, "%s is known only once a task starts, which is too late here: set %s", part.String(), draft.Variable(asked))
		return asked
	})
}

// resolve returns the counterpart of one of the task's variables.
func (t *task) resolve(line int, name string) (string, bool) {
	if t.rendered[name] {
		return draft.Refer(draft.Environment, name), true
	}
	if value, set := t.env[name]; set {
		// While its value is filled in, the name is not the task's own.
		delete(t.env, name)
		defer func() { t.env[name] = value }()
		return t.fill(line, value), true
	}

	if variable := counterparts[name]; variable != "" {
		if strings.HasSuffix(name, "_ID") || strings.HasSuffix(name, ".id") {
			t.out.Note(line, "%s is now ${%s}, which is no UUID: check that it will do", name, variable)
		}
		return late(variable), true
	}
	if name == "attr.cpu.arch" {
		return t.architecture(line), true
	}
	if key, is := strings.CutPrefix(name, "NOMAD_META_"); is {
		return t.meta(line, key)
	}
	if value := cmp.Or(directories[name], t.fact(name)); value != "" {
		return value, true
	}
	if match := upstreamVariable.FindStringSubmatch(name); match != nil {
		return t.resolveUpstream(line, match[1], match[2]), true
	}
	return t.resolvePort(line, name)
}

// fact returns what the job itself says of a variable, or "".
func (t *task) fact(name string) string {
	switch name {
	case "NOMAD_JOB_NAME", "NOMAD_JOB_ID", "JOB":
		return t.job.name
	case "NOMAD_GROUP_NAME", "TASKGROUP":
		return t.groupBlock.Label
	case "NOMAD_TASK_NAME", "TASK":
		return t.name()
	case "BASE":
		return t.job.name + "-" + t.groupBlock.Label + "-" + t.name()
	case "NOMAD_ALLOC_NAME":
		return t.job.name + "." + t.groupBlock.Label + "[" + late("task.index") + "]"
	case "NOMAD_NAMESPACE":
		return t.entitlement()
	case "NOMAD_REGION", "node.region":
		return cmp.Or(t.block.Peek("region").Value, "global")
	case "NOMAD_MEMORY_LIMIT":
		return cmp.Or(t.taskBlock.Get("resources").Text("memory"), defaultMemoryMiB)
	case "NOMAD_CPU_LIMIT":
		return cmp.Or(t.taskBlock.Get("resources").Text("cpu"), defaultMHz)
	case "attr.kernel.name":
		return "linux"
	case "NOMAD_DC", "node.datacenter":
		if all := t.block.Texts("datacenters"); len(all) == 1 && !strings.Contains(all[0], "*") {
			return all[0]
		}
	}
	return ""
}

// architecture holds the job to the machines of one, since an artifact or an image is chosen before the machine is.
func (t *task) architecture(line int) string {
	const usual = "amd64"
	if t.arch == "" {
		variable := t.file.Declare("arch").Set("description", draft.Quote("the architecture of the machines")).Set("default", draft.Quote(usual))
		t.arch = draft.Part{Kind: draft.Expression, Source: "var." + variable.Label, Value: usual, Known: true}.String()
	}

	if rule := "arch == '" + t.arch + "'"; !slices.Contains(t.out.Require, rule) {
		t.out.Require = append(t.out.Require, rule)
		t.out.Note(line, "attr.cpu.arch is now %s, and the job runs only on such machines: set it if they are not %s",
			draft.Variable(t.arch), usual)
	}
	return t.arch
}

func variableName(label string) string { return strings.NewReplacer("-", "_", ".", "_").Replace(label) }

// keepNomadVariables sets those of Nomad's variables that the task's scripts read.
func (t *task) keepNomadVariables() {
	texts := append(append([]string{}, t.process.Command...), t.process.Args...)
	for _, template := range t.out.Templates {
		texts = append(texts, t.scripts[template.Path])
	}

	for _, match := range shellUsePattern.FindAllStringSubmatch(strings.Join(texts, " "), -1) {
		if _, set := t.process.Env.Get(match[1]); set || t.rendered[match[1]] {
			continue
		}
		if value, found := t.resolve(t.line(), match[1]); found {
			t.setEnv(t.line(), match[1], t.relocate(value))
		} else {
			t.out.Note(t.line(), "a script reads %s, which Twine does not set: give it in env, unless the script sets it", match[1])
		}
	}
}
