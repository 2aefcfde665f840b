package nomad

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs"
)

// role is what a task's lifecycle block makes of it.
type role int

const (
	roleMain role = iota
	roleSidecar
	roleInit
	roleLast
)

// task is a Nomad task.
type task struct {
	*unit

	taskBlock, config *tree.Node
	driver, hook      string
	role              role
	leader            bool

	process *draft.Process
	// env has the variables of its env block, as they are written.
	env map[string]string
	// rendered has the variables that its templates set.
	rendered map[string]bool
	// binds are the parts of its own directory that it mounts.
	binds []bind
	moves moves
	// depth counts the variables that are being filled in, one within the other.
	depth int
	// scripts has the text of each of its templates, by where that now lies.
	scripts map[string]string
}

func newTask(block *tree.Node) *task {
	t := &task{
		taskBlock: block, config: block.Get("config"), driver: block.Fixed("driver"), leader: block.Flag("leader"),
		env: map[string]string{}, rendered: map[string]bool{}, scripts: map[string]string{},
	}
	for _, pair := range block.Pairs("env") {
		t.env[pair.Key] = pair.Value
	}

	lifecycle := block.Get("lifecycle")
	switch t.hook = lifecycle.Fixed("hook"); {
	case t.hook == "poststop":
		t.role = roleLast
	case t.hook == "":
	case lifecycle.Flag("sidecar") || t.hook == "poststart":
		t.role = roleSidecar
	default:
		t.role = roleInit
	}
	return t
}

func (t *task) name() string { return t.taskBlock.Label }

func (t *task) line() int { return t.taskBlock.Line }

// rank is least for the task that a group is there for.
func (t *task) rank() int {
	if t.leader && t.role == roleMain {
		return -1
	}
	return int(t.role)
}

func (t *task) isMain() bool { return t == t.members[0] }

func (t *task) contained() bool {
	return slices.Contains([]string{"docker", "podman", "containerd-driver"}, t.driver)
}

func (t *task) translateProcess() {
	t.addProcess()

	files := t.planFiles()
	t.translateArtifacts(files)
	t.exportMeta()
	t.translateEnv()
	t.translateTemplates(files)

	switch {
	case t.contained():
		t.translateContainer()
	case t.driver == "java":
		t.translateJava()
	case slices.Contains([]string{"exec", "raw_exec", "exec2"}, t.driver):
		t.translateCommand()
	default:
		t.askCommand()
	}

	t.translateUser()
	t.translateStop()
	t.keepNomadVariables()
	t.out.Launch(t.line(), t.process)
}

func (t *task) addProcess() {
	if t.isMain() {
		t.process = &t.out.Main
		t.process.Name = draft.Name(t.name())
		return
	}

	t.process = &draft.Process{Name: draft.Unique(draft.Name(t.name()), "-", func(name string) bool {
		others := slices.Concat(t.out.Init, t.out.Sidecars)
		return name == structs.MainProcess || slices.ContainsFunc(others, func(other *draft.Process) bool { return other.Name == name })
	})}
	if t.role == roleInit {
		t.out.Init = append(t.out.Init, t.process)
		return
	}

	t.out.Sidecars = append(t.out.Sidecars, t.process)
	if t.hook == "poststart" {
		t.out.Note(t.line(), "task %s is a sidecar, which starts just before the main process: have it wait for that", t.name())
	}
}

func (t *task) translateEnv() {
	for _, pair := range t.taskBlock.Pairs("env") {
		if !draft.IsPlain(pair.Key) || strings.Contains(pair.Key, "${") {
			pair.Key = t.static(pair.Line, pair.Key)
		}
		t.setEnv(pair.Line, pair.Key, t.expand(pair.Line, pair.Value))
	}
}

func (t *task) setEnv(line int, name, value string) {
	if strings.HasPrefix(name, "TWINE_") {
		t.out.Note(line, "the variable %s is left out, since names that start with TWINE_ are reserved: rename it", name)
		return
	}
	if _, secret := t.out.SecretEnv.Get(name); secret {
		t.out.Note(line, "%s is left out of the env of %s, since it now comes from a secret for all of the task's processes", name, t.name())
		return
	}
	t.process.Env.Set(name, value)
}

// arguments returns the list in the driver's config that has the key.
func (t *task) arguments(key string) (words []string) {
	for _, word := range t.config.Spliced(key) {
		words = append(words, t.expand(t.config.LineOf(key), word))
	}
	return words
}

// commandLine returns the driver's command, if any, and its arguments.
func (t *task) commandLine() []string {
	words := t.arguments("args")
	if command := t.config.Text("command"); command != "" {
		words = slices.Insert(words, 0, t.expand(t.config.LineOf("command"), t.findProgram(command)))
	}
	return t.withInterpreter(words)
}

// withInterpreter puts the interpreter before a script that a template makes, since that file is not executable.
func (t *task) withInterpreter(words []string) []string {
	if len(words) == 0 {
		return nil
	}
	script, found := t.scripts[strings.TrimPrefix(strings.TrimPrefix(words[0], taskDir+"/"), "./")]
	if !found {
		return words
	}

	first, _, _ := strings.Cut(strings.TrimSpace(script), "\n")
	if interpreter, has := strings.CutPrefix(first, "#!"); has {
		return append(strings.Fields(interpreter), words...)
	}
	return append([]string{"/bin/sh"}, words...)
}

func (t *task) translateCommand() {
	t.process.Command = t.commandLine()
	if directory := t.config.Text("work_dir"); directory != "" {
		t.process.WorkDir = t.expand(t.config.LineOf("work_dir"), directory)
	}
	if t.driver != "raw_exec" && t.isMain() {
		t.out.Note(t.taskBlock.LineOf("driver"),
			"the command sees the host's files and processes, with no chroot: to confine it, give it an image")
	}
}

func (t *task) translateJava() {
	words := append([]string{"java"}, t.arguments("jvm_options")...)
	for _, option := range [][2]string{{"class_path", "-cp"}, {"jar_path", "-jar"}, {"class", ""}} {
		if value := t.config.Text(option[0]); value != "" {
			words = append(append(words, strings.Fields(option[1])...), t.expand(t.config.LineOf(option[0]), t.findProgram(value)))
		}
	}

	t.process.Command = slices.Concat(words, t.arguments("args"))
	t.out.Note(t.taskBlock.LineOf("driver"), "java is now a command on the host: install it on the machines, or give the job an image")
}

func (t *task) askCommand() {
	asked := t.file.Ask(draft.Splice, t.name()+"-command", "the command that does what task "+t.name()+" did with the driver "+t.driver)
	t.process.Command = []string{asked}
	t.config.Skip()
	t.out.Note(t.taskBlock.LineOf("driver"), "the driver %q and its config have no counterpart: set %s to a command that does the same",
		t.driver, draft.Variable(asked))
}

func (t *task) translateUser() {
	line, main := t.taskBlock.LineOf("user"), &t.out.Main
	user := t.static(line, t.taskBlock.Text("user"))
	switch {
	case t.contained() || t.isMain():
		t.process.User = user
	case user != main.User:
		t.out.Note(line, "task %s runs as the main process's user, since on the host a task has one: check that it can", t.name())
	}

	if t.contained() && !t.isMain() && user == "" && main.User != "" && t.process.Image == main.Image {
		t.out.Note(t.line(), "task %s has the main process's user, as it has its image: give it a user if it needs another", t.name())
	}
	if t.driver == "raw_exec" && t.isMain() && user == "" {
		t.out.Note(t.taskBlock.LineOf("driver"), `the command runs as an unprivileged user, and not as the agent's: add user = "root" if it must`)
	}
}

// translateStop takes the main task's settings. Those of the others stay unread.
func (t *task) translateStop() {
	if !t.isMain() {
		return
	}

	t.out.SetStopSignal(t.taskBlock.LineOf("kill_signal"), t.taskBlock.Text("kill_signal"))
	t.out.StopTimeout = t.taskBlock.Text("kill_timeout")
	t.out.StopDelay = cmp.Or(t.taskBlock.Text("shutdown_delay"), t.groupBlock.Text("shutdown_delay"))
}

func (u *unit) noteSharing() {
	main := &u.out.Main
	if len(u.members) > 1 && len(main.Env.Keys())+len(main.EnvFiles)+len(u.out.SecretEnv.Keys()) > 0 {
		u.out.Note(u.members[1].line(), "init steps and sidecars also get the job's env and secret_env: check that they may")
	}
}
